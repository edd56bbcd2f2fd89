# SPDX-License-Identifier: GPL-2.0-only
# One lab with the mitigations on. Its clock is not the TSC, which a test sets back.

SILICON_DIR := $(BUILD)/silicon
SILICON_MODULES := $(patsubst %,$(BUILD)/module/$(KERNEL)/%.ko,ptvisor host_probe)

$(BUILD)/obj/tests/silicon/%.o: TOOL_CFLAGS += -Itests

$(SILICON_DIR)/silicon_test: $(BUILD)/obj/tests/silicon/silicon_test.o $(BUILD)/obj/system.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS) -lcmocka

$(eval $(call lab_module,host_probe,tests/silicon/host_probe))

.PHONY: test-silicon
test-silicon: all $(SILICON_DIR)/silicon_test $(SILICON_MODULES)
	cp $(SILICON_MODULES) $(SILICON_DIR)
	cd $(SILICON_DIR) && ../bin/ptvisor lab --kernel $(KERNEL) \
		--append 'mitigations=auto clocksource=hpet lapic=notscdeadline' -- ./silicon_test
