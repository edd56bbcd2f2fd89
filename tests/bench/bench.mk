# SPDX-License-Identifier: GPL-2.0-only
# docs/internals/benchmarks.md has the method.

$(BUILD)/obj/tests/bench/%.o: TOOL_CFLAGS += -Itests

$(BUILD)/bench/exits: $(BUILD)/obj/tests/bench/exits.o $(BUILD)/obj/system.a $(BUILD)/obj/tools.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS) -lcmocka

.PHONY: bench
bench: all guests $(BUILD)/bench/exits
	@tests/bench/run $(BUILD)
