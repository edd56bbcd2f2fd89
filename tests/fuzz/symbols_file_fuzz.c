// SPDX-License-Identifier: GPL-2.0-only
/* A user's file of symbols: compressed, or the debug file of a stripped program. */
#include <fcntl.h>
#include <unistd.h>

#include "common/unpack.h"
#include "fuzz.h"
#include "symbols/join.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int program = open("../stripped", O_RDONLY), file;

	fuzz_write("file", data, size);
	file = unpack(open("file", O_RDONLY), "file", MIB, NULL);
	if (file >= 0) {
		close(symbols_join(program, file, "file"));
		close(symbols_join(file, program, "file"));
		close(file);
	}
	close(program);
	return 0;
}
