// SPDX-License-Identifier: GPL-2.0-only
/* An ELF file with its debug information, or a map. */
#include <sanitizer/lsan_interface.h>

#include "cmd/log/command.h"
#include "fuzz.h"

/*
 * On damaged DWARF, dwarf_getscopes() can fail after it has allocated its result, which it then
 * neither frees nor returns. The unit tests look for leaks of ours around libdw.
 */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier) */
{
	return "leak:libdw.so";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_start_recording();
	fuzz_write("symbols.elf", data, size);
	fuzz_run(cmd_log, "log --names .");
	return 0;
}
