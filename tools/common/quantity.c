// SPDX-License-Identifier: GPL-2.0-only
#include "common/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/message.h"

#define SIZE_UNITS "KMG"
#define UNIT_BITS 10
#define MAX_DURATION_MS (365 * 24 * 3600e3)

int parse_count(const char *option, const char *text, unsigned int min, unsigned int max,
		unsigned int *count)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || value < min || value > max)
		return fail("%s takes a number from %u to %u, not '%s'", option, min, max, text);
	*count = value;
	return 0;
}

/* The power of two, or -1. */
static int size_shift(const char *suffix)
{
	const char *unit = strchr(SIZE_UNITS, toupper((unsigned char)*suffix));

	if (!*suffix)
		return 0;
	if (!unit ||
	    (suffix[1] && strcasecmp(suffix + 1, "B") != 0 && strcasecmp(suffix + 1, "iB") != 0))
		return -1;
	return (int)(unit - SIZE_UNITS + 1) * UNIT_BITS;
}

struct size_text {
	char text[24];
};

static struct size_text size_text(uint64_t bytes)
{
	struct size_text result;
	size_t unit = 0;

	for (; bytes && bytes % (1 << UNIT_BITS) == 0 && SIZE_UNITS[unit]; unit++)
		bytes >>= UNIT_BITS;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 "%.1s", bytes,
		 unit ? &SIZE_UNITS[unit - 1] : "");
	return result;
}

int parse_size(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *bytes)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);
	int shift = size_shift(end);

	if (!isdigit((unsigned char)*text) || shift < 0 || value > max >> shift ||
	    value << shift < min)
		return fail("%s takes a size from %s to %s, not '%s'", option, size_text(min).text,
			    size_text(max).text, text);
	*bytes = value << shift;
	return 0;
}

/* 0 if it is no unit. */
static double unit_ms(const char *suffix)
{
	if (!*suffix || !strcmp(suffix, "s"))
		return 1e3;
	if (!strcmp(suffix, "m"))
		return 60e3;
	if (!strcmp(suffix, "h"))
		return 3600e3;
	return strcmp(suffix, "ms") ? 0 : 1;
}

int parse_duration(const char *option, const char *text, uint64_t *ms)
{
	char *end;
	double value = strtod(text, &end);

	value *= unit_ms(end);
	if (end != text + strspn(text, "0123456789.") || !(value >= 1 && value <= MAX_DURATION_MS))
		return fail("%s takes a time from 1ms to a year, such as 500ms, 5s or 2m, not '%s'",
			    option, text);
	*ms = (uint64_t)(value + 0.5);
	return 0;
}
