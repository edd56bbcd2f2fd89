// SPDX-License-Identifier: GPL-2.0-only
#include "common/strings.h"

#include <stdarg.h>
#include <stdlib.h>

#include "common/message.h"

int strings_add(struct strings *list, const char *format, ...)
{
	va_list args;
	char *string;
	int error;

	va_start(args, format);
	error = vasprintf(&string, format, args) < 0;
	va_end(args);
	if (!error) {
		error = argz_add(&list->bytes, &list->size, string);
		free(string);
	}
	return error ? fail("out of memory") : 0;
}

char **strings_to_vector(const struct strings *list)
{
	char **vector = calloc(argz_count(list->bytes, list->size) + 1, sizeof(*vector));

	if (vector)
		argz_extract(list->bytes, list->size, vector);
	return vector;
}
