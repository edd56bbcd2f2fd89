/* SPDX-License-Identifier: GPL-2.0-only */
/* A short text that is passed by value, and tables that give numbers their names. */
#ifndef TOOLS_NAMES_LABEL_H
#define TOOLS_NAMES_LABEL_H

#include <stddef.h>
#include <stdint.h>

#include "common/macros.h"

/* Longer text is cut. It may come from a guest's symbols: print it with put_text(). */
struct label {
	char text[256];
};

struct label label(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Three digits and a unit, such as "12.3 us". */
struct label duration_label(uint64_t ns);

/* The name of the numbers from first to last. A last of 0 stands for first. */
struct named_range {
	uint32_t first;
	const char *name;
	uint32_t last;
};

/* That of the first row which has the number, or NULL. */
const char *range_name(const struct named_range *rows, size_t count, uint64_t number);
#define RANGE_NAME(rows, number) range_name(rows, ARRAY_SIZE(rows), number)

#endif
