/* SPDX-License-Identifier: GPL-2.0-only */
/* The clock of a trace, and its ticks as ns. */
#ifndef TOOLS_CMD_IMPORT_CLOCK_H
#define TOOLS_CMD_IMPORT_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

struct trace_clock {
	uint64_t ns, ticks; /* the ratio: this many ns for this many ticks */
	bool raw; /* the times are wanted as the kernel wrote them, and not as libtracecmd scales them */
};

/* The value of --clock-rate. -1 after a message. */
int clock_parse_rate(const char *text, uint64_t *hz);

/*
 * The clock of one buffer of the file; the top one has an empty name. hz is the rate that the user
 * gave, or 0. -1 after a message, also if the rate is needed and unknown.
 */
int clock_find(struct trace_clock *clock, const char *path, const char *buffer, uint64_t hz);

uint64_t clock_ns(const struct trace_clock *clock, uint64_t ticks);

#endif
