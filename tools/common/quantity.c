// SPDX-License-Identifier: GPL-2.0-only
#include "common/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/macros.h"
#include "common/message.h"

#define SIZE_UNITS "KMG"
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
	char *end;
	uint64_t value = strtoull(text, &end, 10);
	int shift = size_shift(end);

	if (!isdigit((unsigned char)*text) || shift < 0)
		return fail("%s takes a whole number of bytes, K, M or G, such as 64M, not '%s'",
			    option, text);
	if (value > max >> shift || value << shift < min)
		return fail("%s takes a size from %s to %s, not '%s'", option, size_text(min).text,
			    size_text(max).text, text);
	*bytes = value << shift;
	return 0;
}

bool text_is_time(const char *text, const char *default_unit, uint64_t *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ns", 1 },  { "us", 1e3 }, { "ms", 1e6 },
		      { "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 } };
	char *end;
	double value = strtod(text, &end);

	if (end == text || end != text + strspn(text, "0123456789."))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(*end ? end : default_unit, units[i].name) &&
		    value * units[i].ns <= MAX_TIME_NS) {
			*ns = (uint64_t)(value * units[i].ns + 0.5);
			return true;
		}
	}
	return false;
}

int parse_duration(const char *option, const char *text, uint64_t *ms)
{
	uint64_t ns;

	if (!text_is_time(text, "s", &ns) || ns < NS_PER_MS || ns > MAX_DURATION_NS)
		return fail("%s takes a time from 1ms to a year, such as 500ms, 5s or 2m, not '%s'",
			    option, text);
	*ms = (ns + NS_PER_MS / 2) / NS_PER_MS;
	return 0;
}
