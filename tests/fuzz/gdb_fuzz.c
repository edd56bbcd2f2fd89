// SPDX-License-Identifier: GPL-2.0-only
/* What gdb sends, to the server of a real recording. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/gdb/command.h"
#include "fuzz.h"
#include "gdb/packet.h"

/* Few mutations keep a checksum right, so each line is also sent as a sound packet. */
static void put_lines_as_packets(const char *text, size_t size, FILE *out)
{
	for (const char *end; (end = memchr(text, '\n', size)); text = end + 1) {
		size_t length = end - text;

		fputc('$', out);
		fwrite(text, 1, length, out);
		fprintf(out, "#%02x", packet_checksum(text, length));
		size -= length + 1;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *packets = tmpfile();

	if (!packets)
		abort();
	put_lines_as_packets((const char *)data, size, packets);
	fwrite(data, 1, size, packets);
	rewind(packets);
	dup2(fileno(packets), STDIN_FILENO);
	fclose(packets);
	fuzz_run(cmd_gdb, "gdb ../rec");
	return 0;
}
