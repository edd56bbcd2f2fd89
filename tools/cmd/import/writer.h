/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes records into the per-CPU logs of a recording, by the rules that the module keeps. */
#ifndef TOOLS_CMD_IMPORT_WRITER_H
#define TOOLS_CMD_IMPORT_WRITER_H

#include <jansson.h>

#include "common/set.h"
#include "events/log_file.h"
#include "recording/folder.h"

struct log_writer {
	const struct folder *folder;
	struct set logs;
};

struct cpu_log;

/* Where and when a thread's records happen. */
struct record_source {
	uint32_t pid;
	uint32_t vcpu;
	unsigned int cpu;
	uint64_t time;
	const struct cpu_log *anchor; /* the log of its last timed record */
};

void log_writer_init(struct log_writer *writer, const struct folder *folder);

/* head is an event, perhaps with PTV_RECORD_TIMED. -1 after a message. */
int log_writer_put(struct log_writer *writer, struct record_source *source, uint32_t head,
		   const uint32_t *data, unsigned int words);

/* Closes and frees all. Returns the manifest's "logs", or NULL after a message. */
json_t *log_writer_finish(struct log_writer *writer);

#endif
