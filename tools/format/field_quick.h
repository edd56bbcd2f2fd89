/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The two forms that nearly all fields have. They make eight digits at once, each in a byte of one
 * word, and may touch FIELD_MAX_BYTES. Each returns the end of the text.
 */
#ifndef TOOLS_FORMAT_FIELD_QUICK_H
#define TOOLS_FORMAT_FIELD_QUICK_H

#include <emmintrin.h>
#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "format/field.h"

#define EACH_BYTE 0x0101010101010101ULL
#define TEN_TO_THE_8 100000000ULL

/* The first digit is in the lowest byte. Each multiplication and shift divides all lanes. */
static inline uint64_t eight_decimal_digits(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
	uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;

	return tens | (pairs - 10 * tens) << 8;
}

static inline char *put_decimal_digits(char *out, uint64_t digits, int count)
{
	uint64_t text = htole64((digits + '0' * EACH_BYTE) >> 8 * (FIELD_WORD_DIGITS - count));

	memcpy(out, &text, sizeof(text));
	return out + count;
}

/* For a value below 10^8, where there are spaces already. */
static inline char *put_short_decimal(char *out, uint32_t value, int width)
{
	uint64_t digits = eight_decimal_digits(value);
	int count = FIELD_WORD_DIGITS - __builtin_ctzll(digits | 1ULL << 56) / 8;

	return put_decimal_digits(out + MAX(width - count, 0), digits, count);
}

static inline char *field_write_plain_decimal(char *out, const struct field *field,
					      const struct field_value *value)
{
	uint64_t number = value->magnitude;

	if (value->negative || number >= TEN_TO_THE_8 * TEN_TO_THE_8)
		return field_write(out, field, *value);
	memset(out, ' ', FIELD_PLAIN_MAX_WIDTH);
	if (number < 10) {
		out += MAX(field->width, 1);
		out[-1] = (char)('0' + number);
		return out;
	}
	if (number < TEN_TO_THE_8)
		return put_short_decimal(out, number, field->width);
	out = put_short_decimal(out, number / TEN_TO_THE_8, field->width - FIELD_WORD_DIGITS);
	return put_decimal_digits(out, eight_decimal_digits(number % TEN_TO_THE_8),
				  FIELD_WORD_DIGITS);
}

/* %08x, which touches only its eight bytes. */
static inline void put_hex_word(char *out, uint32_t word)
{
	__m128i bytes = _mm_cvtsi32_si128((int)htobe32(word));
	__m128i nibbles = _mm_unpacklo_epi8(_mm_srli_epi16(bytes, 4), bytes) & _mm_set1_epi8(0xf);
	__m128i letters = _mm_cmpgt_epi8(nibbles, _mm_set1_epi8(9)) & _mm_set1_epi8('a' - '0' - 10);

	_mm_storeu_si64(out, _mm_add_epi8(nibbles | _mm_set1_epi8('0'), letters));
}

static inline char *field_write_padded_hex(char *out, const struct field *field,
					   const struct field_value *value)
{
	if (value->negative || value->magnitude >> 4 * field->width)
		return field_write(out, field, *value);
	put_hex_word(out, value->magnitude << 4 * (FIELD_WORD_DIGITS - field->width));
	return out + field->width;
}

#endif
