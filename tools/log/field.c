// SPDX-License-Identifier: GPL-2.0-only
#include "log/field.h"

#include <ctype.h>
#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/digits.h"

#define WORD_DIGITS 8

/* A copy of a fixed size takes a few instructions, where any other is a call. */
#define SHORT_BYTES 32

static char *repeat(char *out, char byte, int count)
{
	if (count <= 0)
		return out;
	memset(out, byte, count);
	return out + count;
}

/* Lays out "prefix, zeros, text" in the field's width. */
static char *justify(char *out, const struct field *field, const char *prefix, int zeros,
		     const char *text, int size)
{
	int room = field->width - (int)strlen(prefix) - zeros - size;
	bool pad_with_zeros = field->zeros && !field->left && !strchr("csr", field->conversion);

	if (!field->left && !pad_with_zeros)
		out = repeat(out, ' ', room);
	out = stpcpy(out, prefix);
	out = repeat(out, '0', zeros + (pad_with_zeros ? MAX(room, 0) : 0));
	out = mempcpy(out, text, size);
	return field->left ? repeat(out, ' ', room) : out;
}

static char *put_sign(char *prefix, const struct field *field, struct field_value value)
{
	*prefix = (char)(value.negative ? '-' : field->positive_sign);
	return *prefix ? prefix + 1 : prefix;
}

static char *write_integer(char *out, const struct field *field, struct field_value value)
{
	char digits[DIGITS_MAX + 1], prefix[4] = "";
	char *end = digits + sizeof(digits);
	char *base_mark = put_sign(prefix, field, value);
	char *start;
	int size;

	if (field->conversion == 'o') {
		start = digits_binary(end, value.magnitude, 3);
		if (field->alternate && value.magnitude)
			*--start = '0';
	} else if (tolower(field->conversion) == 'x') {
		start = digits_hex(end, value.magnitude);
		if (field->alternate) {
			base_mark[0] = '0';
			base_mark[1] = field->conversion;
		}
	} else {
		start = digits_decimal(end, value.magnitude);
	}
	size = (int)(end - start);
	if (!field->precision && !value.magnitude &&
	    !(field->conversion == 'o' && field->alternate))
		size = 0;
	for (int i = 0; field->conversion == 'X' && i < size; i++)
		start[i] = (char)toupper(start[i]);
	return justify(out, field, prefix, MAX(field->precision - size, 0), start, size);
}

static char *write_real(char *out, const struct field *field, struct field_value value)
{
	char text[FIELD_MAX_BYTES], prefix[2] = "", format[sizeof("%#.*f")];
	int size;

	put_sign(prefix, field, value);
	snprintf(format, sizeof(format), "%%%s.*%c", field->alternate ? "#" : "",
		 field->conversion);
	size = snprintf(text, sizeof(text), format, field->precision, (double)value.magnitude);
	return justify(out, field, prefix, 0, text, size);
}

static char *write_string(char *out, const struct field *field, struct field_value value)
{
	char digits[DIGITS_MAX];
	char *end = digits + sizeof(digits);
	char *start = digits_decimal(end, value.magnitude);
	int size;

	if (value.negative)
		*--start = '-';
	size = (int)(end - start);
	if (field->precision != FIELD_NO_PRECISION)
		size = MIN(size, field->precision);
	return justify(out, field, "", 0, start, size);
}

static char *write_character(char *out, const struct field *field, struct field_value value)
{
	const char byte = (char)value.magnitude;

	return justify(out, field, "", 0, &byte, 1);
}

/* %d and %12d. */
static char *write_plain_decimal(char *out, const struct field *field, struct field_value value)
{
	char text[2 * SHORT_BYTES];
	char *end = text + SHORT_BYTES;
	char *start;
	int size;

	memset(text, ' ', sizeof(text));
	start = digits_decimal(end, value.magnitude);
	if (value.negative)
		*--start = '-';
	size = MAX((int)(end - start), field->width);
	memcpy(out, end - size, SHORT_BYTES);
	return out + size;
}

/* %02x to %08x: each nibble is spread to a byte of its own, and all become digits at once. */
static char *write_padded_hex(char *out, const struct field *field, struct field_value value)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t text = value.magnitude;

	if (value.negative || text >> 4 * field->width)
		return write_integer(out, field, value);
	text = (text | text << 16) & 0x0000ffff0000ffff;
	text = (text | text << 8) & 0x00ff00ff00ff00ff;
	text = (text | text << 4) & 0xf * ones;
	text += '0' * ones + ((text + 6 * ones) >> 4 & ones) * ('a' - '0' - 10);
	text = htobe64(text << 8 * (WORD_DIGITS - field->width));
	memcpy(out, &text, sizeof(text));
	return out + field->width;
}

field_writer *field_choose_writer(const struct field *field)
{
	bool plain = !field->positive_sign && !field->left && !field->alternate &&
		     field->precision == FIELD_NO_PRECISION;

	switch (field->conversion) {
	case 'd':
	case 'i':
	case 'u':
		plain = plain && !field->zeros && field->width <= SHORT_BYTES;
		return plain ? write_plain_decimal : write_integer;
	case 'x':
		plain = plain && field->zeros && field->width && field->width <= WORD_DIGITS;
		return plain ? write_padded_hex : write_integer;
	case 'X':
	case 'o':
		return write_integer;
	case 'c':
		return write_character;
	case 's':
	case 'r':
		return write_string;
	default:
		return write_real;
	}
}
