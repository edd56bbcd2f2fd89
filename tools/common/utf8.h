/* SPDX-License-Identifier: GPL-2.0-only */
/* UTF-8, whatever the locale is. */
#ifndef TOOLS_COMMON_UTF8_H
#define TOOLS_COMMON_UTF8_H

#include <stdbool.h>
#include <stdint.h>

static inline bool utf8_continues(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The length of the character that a string starts with, or 0 if that is not well-formed. */
static inline unsigned int utf8_decode(const char *text, uint32_t *character)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint8_t lead = *text;
	unsigned int length = 2 + (lead >= 0xe0) + (lead >= 0xf0);

	*character = lead;
	if (lead < 0x80)
		return 1;
	if (lead < 0xc0 || lead >= 0xf8)
		return 0;
	*character &= 0x7fU >> length;
	for (unsigned int i = 1; i < length; i++) {
		if (!utf8_continues(text[i]))
			return 0;
		*character = *character << 6 | (text[i] & 0x3f);
	}
	if (*character < least[length] || *character > 0x10ffff ||
	    (*character >= 0xd800 && *character <= 0xdfff))
		return 0;
	return length;
}

#endif
