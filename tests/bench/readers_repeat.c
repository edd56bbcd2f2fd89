// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: readers_repeat LOG RECORDS > LONGER_LOG
 *
 * Writes a real log again and again, with its time running on as on a host that is up for a day.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/macros.h"
#include "common/message.h"
#include "events/log_file.h"

#define UPTIME_NS (NS_PER_SECOND * 24 * 60 * 60)
#define MAX_RECORDS 100000

static struct log_record records[MAX_RECORDS];

static size_t read_records(const char *path)
{
	struct log_file *file = log_file_open(open(path, O_RDONLY), path, true);
	size_t count = 0;

	while (file && count < MAX_RECORDS && log_file_next(file, &records[count]))
		count++;
	return file && log_file_close(file) == READ_WHOLE ? count : 0;
}

static void write_record(const struct log_record *record, uint64_t time)
{
	const uint32_t header[] = { record->event | record->words << PTV_RECORD_WORDS_SHIFT |
					    (record->timed ? PTV_RECORD_TIMED : 0),
				    record->pid, record->vcpu };

	fwrite(header, sizeof(header), 1, stdout);
	fwrite(&time, sizeof(time), record->timed, stdout);
	fwrite(record->data, sizeof(*record->data), record->words, stdout);
}

int main(int argc, char **argv)
{
	const uint32_t magic = PTV_RECORD_MAGIC;
	size_t count = argc == 3 ? read_records(argv[1]) : 0;
	uint64_t wanted, span;

	if (!count) {
		message("give a log that has records, and how many to write");
		return STATUS_ERROR;
	}
	wanted = strtoull(argv[2], NULL, 10);
	span = records[count - 1].time - records[0].time + 1;
	fwrite(&magic, sizeof(magic), 1, stdout);
	for (uint64_t i = 0; i < wanted; i++)
		write_record(&records[i % count],
			     UPTIME_NS + i / count * span + records[i % count].time);
	return reader_finish(READ_WHOLE);
}
