// SPDX-License-Identifier: GPL-2.0-only
#include "flow/command.h"
#include "fuzz.h"
#include "stat/command.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_start_recording();
	fuzz_write("manifest.json", data, size);
	fuzz_write("vcpu0.pt", "", 0);
	fuzz_run(cmd_diff, size % 2 ? "diff . ." : "diff --json . .");
	fuzz_run(cmd_flow, "flow .");
	return 0;
}
