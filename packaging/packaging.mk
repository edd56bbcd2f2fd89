# SPDX-License-Identifier: GPL-2.0-only
# "make install", "make uninstall" and "make deb". docs/installing.md describes them.

PREFIX ?= /usr/local

.PHONY: installable install uninstall deb

# After "make" these are up to date, so "sudo make install" writes nothing here or in the cache.
installable: tools $(EXAMPLE) $(MANUAL)

# Through the environment, so that any name will do. Not every shell expands a ~ after a =.
install uninstall: export INSTALL_PREFIX = $(if $(filter ~/%,$(PREFIX)),$(HOME)$(PREFIX:~%=%),$(PREFIX))
install uninstall: export INSTALL_ROOT = $(DESTDIR)

install: installable
	packaging/install $(BUILD) $(VERSION) $(MODULE_SOURCES)

uninstall:
	packaging/uninstall

deb:
	packaging/build-debs $(BUILD)/deb $(VERSION)
