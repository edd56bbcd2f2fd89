// SPDX-License-Identifier: GPL-2.0-only
#include "common/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>

#include "common/colour.h"
#include "common/progress.h"

/* The C1 controls, as UTF-8 spells them. */
static bool starts_c1(const unsigned char *text)
{
	return text[0] == 0xc2 && text[1] >= 0x80 && text[1] < 0xa0;
}

void put_text(FILE *out, const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (starts_c1(at))
			fprintf(out, "\\xc2\\x%02x", *++at);
		else if (*at < ' ' || *at == 0x7f)
			fprintf(out, "\\x%02x", *at);
		else
			putc(*at, out);
	}
}

void message(const char *format, ...)
{
	const struct palette *colours = palette_for(stderr);
	char line[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);

	flockfile(stderr);
	progress_erase();
	fprintf(stderr, "%s%s:%s ", colours->strong, program_invocation_short_name, colours->plain);
	put_text(stderr, line);
	putc('\n', stderr);
	funlockfile(stderr);
}
