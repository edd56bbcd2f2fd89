// SPDX-License-Identifier: GPL-2.0-only
#include "names/label.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct label label(const char *format, ...)
{
	struct label result;
	va_list args;

	va_start(args, format);
	vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

struct label duration_label(uint64_t ns)
{
	static const char *const units[] = { "us", "ms", "s" };
	double value = (double)ns / 1e3;
	size_t unit = 0;

	if (ns < 1000)
		return label("%" PRIu64 " ns", ns);
	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1e3;
	return label("%.*f %s", (value < 99.95) + (value < 9.995), value, units[unit]);
}

const char *range_name(const struct named_range *rows, size_t count, uint64_t number)
{
	for (const struct named_range *row = rows; row < rows + count; row++)
		if (number >= row->first && number <= (row->last ?: row->first))
			return row->name;
	return NULL;
}
