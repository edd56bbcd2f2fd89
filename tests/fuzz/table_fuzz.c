// SPDX-License-Identifier: GPL-2.0-only
/* A format table, and the printing of a log through it. */
#include "cmd/kvmtrace_format/command.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_start_recording();
	fuzz_write("table", data, size);
	fuzz_run(cmd_kvmtrace_format, "kvmtrace_format table events.kvmtrace.0");
	return 0;
}
