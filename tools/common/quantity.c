// SPDX-License-Identifier: GPL-2.0-only
#include "common/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "common/macros.h"
#include "common/message.h"
#include "common/x86.h"

#define SIZE_UNITS "KMGT"
#define UNIT_BITS 10
#define MAX_TIME_NS 1e18
#define MAX_DURATION_NS (NS_PER_SECOND * 3600 * 24 * 365)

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

/* Takes a decimal number, which may have a fraction, and the blanks after it. */
static bool take_decimal(const char **text, long double *value)
{
	const char *start = *text;
	char *end;

	*value = strtold(start, &end);
	*text = end + strspn(end, " ");
	return end != start && end == start + strspn(start, "0123456789.");
}

/* The power of two, or -1. */
static int size_shift(const char *suffix)
{
	const char *unit = strchr(SIZE_UNITS, toupper((unsigned char)*suffix));

	if (!*suffix || !strcasecmp(suffix, "B"))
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
	char suffix[2] = "";

	for (const char *unit = SIZE_UNITS; *unit && bytes && bytes % KIB == 0; unit++) {
		bytes /= KIB;
		suffix[0] = *unit;
	}
	snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", bytes, suffix);
	return result;
}

int parse_size(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *bytes)
{
	const char *suffix = text;
	long double value;
	int shift = take_decimal(&suffix, &value) ? size_shift(suffix) : -1;

	if (shift < 0 || (!shift && strchr(text, '.')))
		return fail("%s takes a size such as 4096, 64M or 1.5G, not '%s'", option, text);
	value *= 1ULL << shift;
	if (value < min || value > max)
		return fail("%s takes a size from %s to %s, not '%s'", option, size_text(min).text,
			    size_text(max).text, text);
	*bytes = (uint64_t)value;
	if (*bytes != value)
		*bytes = MIN(*bytes | (PAGE_BYTES - 1), max - 1) + 1;
	return 0;
}

/* In nanoseconds, or 0 if the word is no unit. */
static uint64_t time_unit(const char *word, size_t length)
{
	static const struct {
		uint64_t ns;
		const char *names[5];
	} units[] = {
		{ 1, { "ns", "nsec" } },
		{ 1000, { "us", "usec", "\u00b5s", "\u03bcs" } },
		{ NS_PER_MS, { "ms", "msec" } },
		{ NS_PER_SECOND, { "s", "sec", "secs", "second", "seconds" } },
		{ NS_PER_SECOND * 60, { "m", "min", "mins", "minute", "minutes" } },
		{ NS_PER_SECOND * 3600, { "h", "hr", "hrs", "hour", "hours" } },
		{ NS_PER_SECOND * 3600 * 24, { "d", "day", "days" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++)
			if (!strncasecmp(word, units[i].names[j], length) &&
			    !units[i].names[j][length])
				return units[i].ns;
	return 0;
}

bool text_is_time(const char *text, const char *default_unit, uint64_t *ns)
{
	uint64_t last_unit = UINT64_MAX;
	long double sum = 0, value;

	do {
		uint64_t unit;
		size_t length;

		if (!take_decimal(&text, &value))
			return false;
		if (!*text && last_unit == UINT64_MAX)
			text = default_unit;
		length = strcspn(text, "0123456789. ");
		unit = time_unit(text, length);
		if (!unit || unit >= last_unit)
			return false;
		sum += value * unit;
		last_unit = unit;
		text += length + strspn(text + length, " ");
	} while (*text);
	if (sum > MAX_TIME_NS)
		return false;
	*ns = (uint64_t)(sum + 0.5);
	return true;
}

int parse_duration(const char *option, const char *text, uint64_t *ms)
{
	uint64_t ns;

	if (!text_is_time(text, "s", &ns) || ns < NS_PER_MS || ns > MAX_DURATION_NS)
		return fail(
			"%s takes a time from 1ms to a year, such as 500ms, 5s or 1m30s, not '%s'",
			option, text);
	*ms = (ns + NS_PER_MS / 2) / NS_PER_MS;
	return 0;
}
