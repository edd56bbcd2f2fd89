/* SPDX-License-Identifier: GPL-2.0-only */
/* Moves a started session's event logs into kvmtrace files. Each call returns -1 after a message. */
#ifndef TOOLS_RECORDER_LOG_DRAIN_H
#define TOOLS_RECORDER_LOG_DRAIN_H

#include "recording/folder.h"

struct log_drain {
	int control;
	const struct folder *folder;
	const char *stem;
	unsigned int cpus;
	struct folder_file *files; /* by host CPU */
};

/* The files are STEM.kvmtrace.CPU. A CPU gets its file with its first record. */
int log_drain_init(struct log_drain *drain, int control, const struct folder *folder,
		   const char *stem);

/* Takes what every CPU has now. */
int log_drain_run(struct log_drain *drain);

/* Closes the files. Their sizes can be read until log_drain_free(). */
int log_drain_close(struct log_drain *drain);
void log_drain_free(struct log_drain *drain);

#endif
