/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Numbers as text, for output that printf() would make slow. Each function writes at least one
 * digit so that the last is just before end, and returns where the first is.
 */
#ifndef TOOLS_COMMON_DIGITS_H
#define TOOLS_COMMON_DIGITS_H

#include <stdint.h>

#define DIGITS_MAX 22 /* 64 bits in octal */

/* In base 2^bits, up to 16. */
static inline char *digits_binary(char *end, uint64_t value, unsigned int bits)
{
	do {
		*--end = "0123456789abcdef"[value & ((1U << bits) - 1)];
		value >>= bits;
	} while (value);
	return end;
}

static inline char *digits_hex(char *end, uint64_t value)
{
	return digits_binary(end, value, 4);
}

static inline char *digits_decimal(char *end, uint64_t value)
{
	/* Two digits a round halve the chain of 64-bit divisions. */
	for (; value >= 100; value /= 100) {
		unsigned int pair = value % 100;

		*--end = (char)('0' + pair % 10);
		*--end = (char)('0' + pair / 10);
	}
	*--end = (char)('0' + value % 10);
	if (value >= 10)
		*--end = (char)('0' + value / 10);
	return end;
}

#endif
