// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/flow/command.h"
#include "cmd/stat/command.h"
#include "cmd/why/command.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Only its end. With this file, why goes on to examine the registers. */
	static const uint64_t no_ram[] = { 0, 0, 2 };

	fuzz_start_recording();
	fuzz_write("manifest.json", data, size);
	fuzz_write("vcpu0.pt", "", 0);
	fuzz_write("memory", no_ram, sizeof(no_ram));
	fuzz_run(cmd_diff, size % 2 ? "diff . ." : "diff --json . .");
	fuzz_run(cmd_flow, "flow .");
	fuzz_run(cmd_why, "why .");
	return 0;
}
