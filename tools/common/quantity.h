/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts, sizes and durations, as the values of options. */
#ifndef TOOLS_COMMON_QUANTITY_H
#define TOOLS_COMMON_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

/* Each returns -1 after a message that names the option. The limits are inclusive. */
int parse_count(const char *option, const char *text, unsigned int min, unsigned int max,
		unsigned int *count);

/*
 * Bytes, or K, M, G or T, which are powers of 1024: 4096, 4k, 256MB, 1.5GiB. A fraction that gives
 * no whole number of bytes is rounded up to a page.
 */
int parse_size(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *bytes);

/* Numbers with falling units, from days to ns: 500ms, 1.5s, 2min, 1m30s. This gives no message. */
bool text_is_time(const char *text, const char *default_unit, uint64_t *ns);

/* Such a time, from 1 ms to a year. A bare number is seconds. */
int parse_duration(const char *option, const char *text, uint64_t *ms);

#endif
