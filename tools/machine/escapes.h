/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a guest from commanding the user's terminal. Text, colours, cursor movement and erasing
 * pass. Other control sequences are dropped, and other control bytes are shown as \xNN.
 */
#ifndef TOOLS_MACHINE_ESCAPES_H
#define TOOLS_MACHINE_ESCAPES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define ESCAPE_MAX_BYTES 64

/* Starts zeroed. */
struct escape_filter {
	uint8_t held[ESCAPE_MAX_BYTES]; /* an unfinished control sequence or UTF-8 character */
	unsigned int count;
	bool styled;
};

void escape_filter_put(struct escape_filter *filter, uint8_t byte, FILE *out);

/* Shows what is still held, and undoes the guest's colours. */
void escape_filter_finish(struct escape_filter *filter, FILE *out);

#endif
