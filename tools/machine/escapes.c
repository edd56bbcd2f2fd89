// SPDX-License-Identifier: GPL-2.0-only
#include "machine/escapes.h"

#include <string.h>

#define ESC 0x1b
#define DEL 0x7f
#define CSI_PREFIX_BYTES 2

#define HARMLESS_CONTROLS "\a\b\t\n\r"
#define HARMLESS_FINALS "ABCDGHJKfm"
#define FINAL_STYLE 'm'

static bool is_one_of(uint8_t byte, const char *set)
{
	return byte && strchr(set, byte);
}

static void show_held(struct escape_filter *filter, FILE *out)
{
	for (unsigned int i = 0; i < filter->count; i++) {
		uint8_t byte = filter->held[i];

		if ((byte >= ' ' && byte < DEL) || is_one_of(byte, HARMLESS_CONTROLS))
			putc(byte, out);
		else
			fprintf(out, "\\x%02x", byte);
	}
	filter->count = 0;
}

static void pass_held(struct escape_filter *filter, FILE *out)
{
	fwrite(filter->held, 1, filter->count, out);
	filter->count = 0;
}

/* 1 for a byte that starts no longer character. */
static unsigned int utf8_length(uint8_t first)
{
	if (first < 0xc2 || first > 0xf4)
		return 1;
	return first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
}

/* The limits on a second byte shut out the C1 controls, and overlong spellings of any control. */
static bool continues_character(const struct escape_filter *filter, uint8_t byte)
{
	uint8_t first = filter->held[0];
	uint8_t least = first == 0xc2 || first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;

	return byte >= (filter->count == 1 ? least : 0x80) && byte <= 0xbf;
}

static bool continues(const struct escape_filter *filter, uint8_t byte)
{
	if (filter->held[0] != ESC)
		return continues_character(filter, byte);
	if (filter->count < CSI_PREFIX_BYTES)
		return byte == '[';
	return filter->count < ESCAPE_MAX_BYTES && byte >= ' ' && byte < DEL;
}

static void end_sequence(struct escape_filter *filter, FILE *out)
{
	uint8_t final = filter->held[filter->count - 1];
	bool harmless = is_one_of(final, HARMLESS_FINALS);

	for (unsigned int i = CSI_PREFIX_BYTES; i < filter->count - 1; i++)
		harmless &= is_one_of(filter->held[i], "0123456789;:");
	if (harmless) {
		filter->styled |= final == FINAL_STYLE;
		pass_held(filter, out);
	}
	filter->count = 0;
}

void escape_filter_put(struct escape_filter *filter, uint8_t byte, FILE *out)
{
	if (filter->count && !continues(filter, byte))
		show_held(filter, out);
	filter->held[filter->count++] = byte;

	if (filter->held[0] == ESC) {
		if (filter->count > CSI_PREFIX_BYTES && byte >= '@')
			end_sequence(filter, out);
	} else if (utf8_length(filter->held[0]) == 1) {
		show_held(filter, out);
	} else if (utf8_length(filter->held[0]) == filter->count) {
		pass_held(filter, out);
	}
}

void escape_filter_finish(struct escape_filter *filter, FILE *out)
{
	show_held(filter, out);
	if (filter->styled)
		fputs("\033[0m", out);
}
