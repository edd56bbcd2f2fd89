# SPDX-License-Identifier: GPL-2.0-only
# The lab's kernels, and modules for them or for another kernel.

KERNELS := 6.1 6.12 latest
KERNEL := 6.1
KDIR := /lib/modules/$(shell uname -r)/build
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ptvisor

# Holds vmlinuz, vmlinux and headers/.
LAB_KERNEL := $(CACHE)/kernel-$(KERNEL)
MODULE := $(BUILD)/module/$(KERNEL)/ptvisor.ko
MODULE_SOURCES := Kbuild include pt trace vmm

# make would take a link that only a pattern names for a step on the way, and delete it.
.PRECIOUS: $(CACHE)/kernel-%
$(CACHE)/kernel-%:
	scripts/fetch-kernel $* $@

# Kbuild knows best what is out of date, so it is always asked.
.PHONY: FORCE module module-native
$(BUILD)/module/%/ptvisor.ko: FORCE | $(CACHE)/kernel-%
	+scripts/build-module $(CACHE)/kernel-$*/headers $@ $(MODULE_SOURCES)

module: $(MODULE)

module-native:
	+scripts/build-module $(KDIR) $(BUILD)/module/native/ptvisor.ko $(MODULE_SOURCES)

# $(eval $(call lab_module,NAME,FOLDER)) makes $(BUILD)/module/$(KERNEL)/NAME.ko from FOLDER/Kbuild.
define lab_module
$(BUILD)/module/$(KERNEL)/$1.ko: FORCE | $(LAB_KERNEL)
	+scripts/build-module $(LAB_KERNEL)/headers $$@ $(wildcard $2/*)
endef
