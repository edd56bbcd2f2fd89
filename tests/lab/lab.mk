# SPDX-License-Identifier: GPL-2.0-only
# The lab's checks of itself.

$(eval $(call lab_module,warn,tests/lab/warn))
WARN_MODULE := $(BUILD)/module/$(KERNEL)/warn.ko

.PHONY: test-lab
test-lab: tools $(WARN_MODULE)
	tests/lab/run $(BUILD)/bin/ptvisor $(KERNEL) $(WARN_MODULE)
