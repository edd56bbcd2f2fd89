// SPDX-License-Identifier: GPL-2.0-only
#include "common/progress.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"

#define QUIET_MS 1000
#define REDRAW_MS 100
#define LOOKS_AT_THE_CLOCK 1000 /* in the whole work */

static struct {
	const char *what;
	uint64_t total; /* 0 if no line is to be shown */
	uint64_t start_ms; /* of timed work */
	uint64_t next_look;
	uint64_t next_draw_ms;
	int width; /* of what is on the screen */
} line;

static bool output_may_be_seen(void)
{
	struct stat info;

	return isatty(STDOUT_FILENO) || fstat(STDOUT_FILENO, &info) || S_ISFIFO(info.st_mode) ||
	       S_ISSOCK(info.st_mode);
}

/* A terminal that does not control the program has no foreground to be out of. */
static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

void progress_begin(const char *what, uint64_t total, enum progress_output output)
{
	progress_end();
	if (!isatty(STDERR_FILENO) || (output == PROGRESS_PRINTS_MEANWHILE && output_may_be_seen()))
		return;
	line.what = what;
	line.total = total;
	line.next_look = 0;
	if (!line.next_draw_ms)
		line.next_draw_ms = now_ms() + QUIET_MS;
}

/* This may begin long after other work, so the second's delay before the line starts anew. */
void progress_begin_timed(const char *what)
{
	progress_begin(what, 1, PROGRESS_PRINTS_AFTER);
	line.start_ms = now_ms();
	line.next_draw_ms = line.start_ms + QUIET_MS;
}

static bool take_turn_to_draw(void)
{
	uint64_t now = now_ms();

	if (now < line.next_draw_ms || is_in_background())
		return false;
	line.next_draw_ms = now + REDRAW_MS;
	return true;
}

void progress_update(uint64_t done)
{
	if (!line.total || done < line.next_look)
		return;
	line.next_look = done + line.total / LOOKS_AT_THE_CLOCK + 1;
	if (!take_turn_to_draw())
		return;
	line.width = fprintf(stderr, "\r%s: %s: %3d%%", program_invocation_short_name, line.what,
			     (int)(100.0 * (double)MIN(done, line.total) / (double)line.total));
}

void progress_tick(void)
{
	if (line.total && take_turn_to_draw())
		line.width = fprintf(stderr, "\r%s: %s: %.1f s", program_invocation_short_name,
				     line.what, (double)(now_ms() - line.start_ms) / MS_PER_SECOND);
}

/* With spaces, which every terminal understands. */
void progress_erase(void)
{
	if (line.width <= 0)
		return;
	fprintf(stderr, "\r%*s\r", line.width - 1, "");
	line.width = 0;
}

void progress_end(void)
{
	progress_erase();
	line.total = 0;
}
