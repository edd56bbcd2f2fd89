// SPDX-License-Identifier: GPL-2.0-only
#include "common/colour.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct palette no_colours = { "", "", "", "", "" };

static const struct palette ansi_colours = {
	.plain = "\033[m",
	.strong = "\033[1m",
	.good = "\033[32m",
	.warning = "\033[33m",
	.bad = "\033[31m",
};

static bool user_wants_colour(void)
{
	return !*(getenv("NO_COLOR") ?: "") && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

const struct palette *palette_for(FILE *stream)
{
	int saved = errno;
	bool coloured = user_wants_colour() && isatty(fileno(stream));

	errno = saved;
	return coloured ? &ansi_colours : &no_colours;
}
