/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The progress of long work, as one line on standard error. It appears after a second, and only on
 * a terminal that the program has in the foreground. There is one line, which one thread drives.
 */
#ifndef TOOLS_COMMON_PROGRESS_H
#define TOOLS_COMMON_PROGRESS_H

#include <stdint.h>

enum progress_output {
	PROGRESS_PRINTS_AFTER,
	PROGRESS_PRINTS_MEANWHILE, /* no line if that output may reach a terminal, as by a pipe */
};

/*
 * what, such as "reading the log", must last until the end. total is in any unit; with 0, no line is
 * shown. A new beginning replaces the work before it, but does not restart the second.
 */
void progress_begin(const char *what, uint64_t total, enum progress_output output);

/* Cheap enough for each record. Outside a beginning and its end, it does nothing. */
void progress_update(uint64_t done);

/*
 * Begin and update for work of unknown size, which prints only after its end. The line counts
 * seconds.
 */
void progress_begin_timed(const char *what);
void progress_tick(void);

/* Erases the line until a later update. message() does so by itself. */
void progress_erase(void);

void progress_end(void);

#endif
