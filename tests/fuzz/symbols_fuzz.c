// SPDX-License-Identifier: GPL-2.0-only
/* An ELF file with its debug information, or a map. */
#include "fuzz.h"
#include "log/command.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_start_recording();
	fuzz_write("symbols.elf", data, size);
	fuzz_run(cmd_log, "log --names .");
	return 0;
}
