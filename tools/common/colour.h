/* SPDX-License-Identifier: GPL-2.0-only */
/* Colour for a person at a terminal, and none for anything else. */
#ifndef TOOLS_COMMON_COLOUR_H
#define TOOLS_COMMON_COLOUR_H

#include <stdio.h>

/* Strings to print before a piece of text. "plain" goes after it. */
struct palette {
	const char *plain;
	const char *strong; /* a heading */
	const char *good;
	const char *warning;
	const char *bad;
};

/*
 * Every string is empty unless the stream is a terminal, TERM is set and not "dumb", and NO_COLOR
 * is unset or empty. This costs a system call, and keeps errno.
 */
const struct palette *palette_for(FILE *stream);

#endif
