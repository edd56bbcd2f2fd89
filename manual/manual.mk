# SPDX-License-Identifier: GPL-2.0-only
# The manual pages. @PREFIX@ stays in them until they are installed.

MANUAL_DIR := $(BUILD)/man
MANUAL := $(MANUAL_DIR)/ptvisor.1

# The other pages are made with it.
$(MANUAL): $(PROGRAMS) $(wildcard manual/*)
	manual/make-pages $(BUILD)/bin $(VERSION) $(MANUAL_DIR)
