# SPDX-License-Identifier: GPL-2.0-only
# The tests that go over the lab's kernels. docs/internals/testing.md describes them.

OTHER_KERNELS := $(filter-out $(KERNEL),$(KERNELS))

.PHONY: test-kernels $(KERNELS:%=test-kernel-%) test-kernels-full test-full
test-kernels: $(OTHER_KERNELS:%=test-kernel-%)

$(KERNELS:%=test-kernel-%): test-kernel-%: installable $(BUILD)/module/%/ptvisor.ko
	tests/kernels/main-job $(BUILD) $*

# One kernel at a time, because they share the folders of their results.
test-kernels-full:
	set -e; for kernel in $(KERNELS); do \
		$(MAKE) $(JOBS) test-system KERNEL=$$kernel; \
		$(MAKE) test-system-beside_linux KERNEL=$$kernel; \
	done

test-full: test-kernels-full
