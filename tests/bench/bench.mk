# SPDX-License-Identifier: GPL-2.0-only
# docs/internals/benchmarks.md has the method. ROWS='cpuid flow' chooses some of the rows.

MODULE_BENCHES := $(addprefix $(BUILD)/bench/,exits steps)
READER_BENCHES := $(addprefix $(BUILD)/bench/readers_,libipt printf repeat)

$(BUILD)/obj/tests/bench/%.o: TOOL_CFLAGS += -Itests

$(MODULE_BENCHES): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o \
		$(addprefix $(BUILD)/obj/,tests/bench/client.o system.a tools.a)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS) -lcmocka

$(READER_BENCHES): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/obj/tools.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

.PHONY: bench
bench: all guests $(MODULE_BENCHES) $(READER_BENCHES)
	@tests/bench/run $(BUILD) $(KERNEL) $(ROWS)
