// SPDX-License-Identifier: GPL-2.0-only
/* The value of an option: a count, a size, a time, a place or a range. */
#include <stdlib.h>
#include <string.h>

#include "common/quantity.h"
#include "events/scope.h"
#include "fuzz.h"
#include "symbols/place.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	const struct symbols symbols = {};
	struct ptv_flow_range range = {};
	struct scope scope = {};
	unsigned int count;
	uint64_t number;

	parse_count("--count", text, 1, 64, &count);
	parse_size("--size", text, 1, UINT64_MAX, &number);
	parse_duration("--time", text, &number);
	place_parse_range("--range", text, &symbols, &range);
	for (const struct option_row *row = scope_rows; row->name; row++)
		row->take((char *)&scope + row->offset,
			  &(struct option_use){ row, row->name, text });
	free(text);
	return 0;
}
