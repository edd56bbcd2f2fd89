# SPDX-License-Identifier: GPL-2.0-only
# docs/internals/benchmarks.md has the method.

READER_BENCHES := $(addprefix $(BUILD)/bench/readers_,libipt printf repeat)

$(READER_BENCHES): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/obj/tools.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

.PHONY: bench-readers
bench: bench-readers
bench-readers: all guests $(READER_BENCHES)
	@tests/bench/readers $(BUILD)
