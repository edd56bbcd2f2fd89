/* SPDX-License-Identifier: GPL-2.0-only */
/* One number, as a conversion of Python 2's % operator prints it. */
#ifndef TOOLS_LOG_FIELD_H
#define TOOLS_LOG_FIELD_H

#include <stdbool.h>
#include <stdint.h>

#define FIELD_CONVERSIONS "diuoxXeEfFgGcsr"
#define FIELD_MAX_WIDTH 255 /* and precision */

/* What a writer may touch, which is more than it prints. */
#define FIELD_MAX_BYTES (FIELD_MAX_WIDTH + 64)

#define FIELD_NO_PRECISION (-1)

struct field {
	char conversion;
	char positive_sign; /* '+', ' ' or 0 */
	bool left;
	bool zeros;
	bool alternate;
	int width;
	int precision;
};

/* The difference of two times takes 65 bits. */
struct field_value {
	uint64_t magnitude;
	bool negative;
};

/* Returns the end of the text. */
typedef char *field_writer(char *out, const struct field *field, struct field_value value);

/* The fastest function that prints this field. */
field_writer *field_choose_writer(const struct field *field);

#endif
