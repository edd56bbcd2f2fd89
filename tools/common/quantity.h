/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts, sizes and durations, as the values of options. */
#ifndef TOOLS_COMMON_QUANTITY_H
#define TOOLS_COMMON_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

/* Each returns -1 after a message that names the option. The limits are inclusive. */
int parse_count(const char *option, const char *text, unsigned int min, unsigned int max,
		unsigned int *count);

/* A whole number of bytes, or of K, M or G, which are powers of 1024: 4096, 4k, 256M, 1GiB. */
int parse_size(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *bytes);

/* A number in ns, us, ms, s, m or h: 500ms, 1.5s, 2m. This gives no message. */
bool text_is_time(const char *text, const char *default_unit, uint64_t *ns);

/* Such a time, from 1 ms to a year. A bare number is seconds. */
int parse_duration(const char *option, const char *text, uint64_t *ms);

#endif
