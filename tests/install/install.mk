# SPDX-License-Identifier: GPL-2.0-only
# The checks of what is installed. docs/internals/testing.md describes them.

LIST_FLAGS := $(BUILD)/install/list_flags.so
SUITE := bookworm
SYSTEMS := /tmp/ptvisor-systems

$(LIST_FLAGS): tests/install/list_flags.c
	@mkdir -p $(@D)
	$(CC) $(TOOL_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

.PHONY: test-manual test-install test-install-full
test-manual: installable $(LIST_FLAGS)
	tests/install/manual $(BUILD)

test-install: installable | $(LAB_KERNEL)
	tests/install/run $(BUILD) $(KERNEL) $(LAB_KERNEL)

test-install-full:
	tests/install/from-scratch $(SYSTEMS) $(SUITE)
