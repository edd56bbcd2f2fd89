/* SPDX-License-Identifier: GPL-2.0-only */
/* A pseudo-terminal that passes bytes on as they are. It holds a few KiB. */
#ifndef TESTS_UNIT_SCREEN_H
#define TESTS_UNIT_SCREEN_H

struct screen {
	int terminal; /* for the code under test to write to */
	int master;
};

struct screen screen_open(void);

/* Every copy of the terminal must have been closed. Valid until the next call. */
char *screen_close(struct screen screen);

#endif
