// SPDX-License-Identifier: GPL-2.0-only
#include "screen.h"

#include <pty.h>
#include <unistd.h>

#include "unit.h"

#define SCREEN_BYTES 4096

struct screen screen_open(void)
{
	struct termios raw = {};
	struct screen screen;

	cfmakeraw(&raw);
	assert_int_equal(openpty(&screen.master, &screen.terminal, NULL, &raw, NULL), 0);
	return screen;
}

char *screen_close(struct screen screen)
{
	static char text[SCREEN_BYTES + 1];
	size_t size = 0;

	for (ssize_t part; (part = read(screen.master, text + size, SCREEN_BYTES - size)) > 0;)
		size += part;
	text[size] = '\0';
	close(screen.master);
	return text;
}
