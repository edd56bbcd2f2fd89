// SPDX-License-Identifier: GPL-2.0-only
#include "fuzz.h"

#include <getopt.h>
#include <ptvisor/events.h>
#include <ptvisor/record.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/reader_status.h"

#define MAX_WORDS 16
#define TIMED(event, words, time) \
	(event) | PTV_RECORD_TIMED | (words) << PTV_RECORD_WORDS_SHIFT, 1, 0, (time), 0
#define EXIT_AT(rip, time) \
	TIMED(PTV_EVENT_VMEXIT, 3, time), 12, (rip), 0, TIMED(PTV_EVENT_VMENTRY, 0, (time) + 1)

/* A new file each time, because ext4 writes one that was truncated to the disk at once. */
void fuzz_write(const char *path, const void *data, size_t size)
{
	FILE *file;

	unlink(path);
	file = fopen(path, "w");
	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		abort();
}

void fuzz_start_recording(void)
{
	static const char manifest[] =
		"{\"format\": \"ptvisor-recording\", \"version\": 1, \"complete\": true,"
		"\"cpu\": {\"family\": 6, \"model\": 85, \"stepping\": 4},"
		"\"lost_records\": 0, \"logs\": [], \"streams\": []}";
	static const uint32_t log[] = { PTV_RECORD_MAGIC, EXIT_AT(0x10001c, 10),
					EXIT_AT(0x101410, 20) };

	fuzz_write("manifest.json", manifest, strlen(manifest));
	fuzz_write("events.kvmtrace.0", log, sizeof(log));
}

void fuzz_run(int (*command)(int argc, char **argv), const char *line)
{
	char *argv[MAX_WORDS + 1] = {};
	char *rest = strdupa(line);
	int argc = 0;

	while (rest && argc < MAX_WORDS)
		argv[argc++] = strsep(&rest, " ");
	optind = 0;
	if ((unsigned int)command(argc, argv) > READ_FAILED)
		abort();
}
