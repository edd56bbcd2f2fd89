/* SPDX-License-Identifier: GPL-2.0-only */
/* How the commands that only read and print end. */
#ifndef TOOLS_COMMON_READER_STATUS_H
#define TOOLS_COMMON_READER_STATUS_H

/* From best to worst. Each is also the exit status. */
enum reader_status {
	READ_WHOLE,
	READ_WITH_HOLES, /* all that could be printed was, and a message said what is missing */
	READ_FAILED,
};

static inline enum reader_status worse(enum reader_status a, enum reader_status b)
{
	return a > b ? a : b;
}

/* Flushes standard output. Returns the status, or READ_FAILED if not all could be written. */
enum reader_status reader_finish(enum reader_status status);

/* For --help. Returns the exit status. */
enum reader_status print_help(const char *text);

#endif
