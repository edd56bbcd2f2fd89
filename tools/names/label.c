// SPDX-License-Identifier: GPL-2.0-only
#include "names/label.h"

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

const char *range_name(const struct named_range *rows, size_t count, uint64_t number)
{
	for (const struct named_range *row = rows; row < rows + count; row++)
		if (number >= row->first && number <= (row->last ?: row->first))
			return row->name;
	return NULL;
}
