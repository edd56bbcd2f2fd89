// SPDX-License-Identifier: GPL-2.0-only
#include "gdb/packet.h"

#include <ctype.h>
#include <string.h>

uint8_t packet_checksum(const char *text, size_t size)
{
	uint8_t sum = 0;

	while (size--)
		sum += (uint8_t)*text++;
	return sum;
}

static enum packet_event finish(struct packet_parser *parser)
{
	const char *digits = parser->sum;
	uint8_t sum;

	parser->state = PARSER_IDLE;
	if (parser->size > PACKET_MAX_BYTES)
		return PACKET_TOO_LONG;
	parser->text[parser->size] = '\0';
	if (!take_bytes(&digits, &sum, 1) || sum != packet_checksum(parser->text, parser->size))
		return PACKET_CORRUPT;
	return PACKET_COMPLETE;
}

enum packet_event packet_feed(struct packet_parser *parser, char byte)
{
	if (byte == '$') {
		parser->state = PARSER_TEXT;
		parser->size = 0;
		return PACKET_INCOMPLETE;
	}
	switch (parser->state) {
	case PARSER_IDLE:
		break;
	case PARSER_TEXT:
		if (byte == '#')
			parser->state = PARSER_SUM_HIGH;
		else if (parser->size++ < PACKET_MAX_BYTES)
			parser->text[parser->size - 1] = byte;
		break;
	case PARSER_SUM_HIGH:
		parser->sum[0] = byte;
		parser->state = PARSER_SUM_LOW;
		break;
	case PARSER_SUM_LOW:
		parser->sum[1] = byte;
		return finish(parser);
	}
	return PACKET_INCOMPLETE;
}

bool take_word(const char **text, const char *word)
{
	if (strncmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static bool is_digit(char character)
{
	return isxdigit((unsigned char)character);
}

static unsigned int digit_value(char digit)
{
	return digit <= '9' ? digit - '0' : tolower(digit) - 'a' + 10;
}

bool take_number(const char **text, uint64_t *number)
{
	const char *next = *text;

	if (!is_digit(*next))
		return false;
	for (*number = 0; is_digit(*next); next++) {
		if (*number > UINT64_MAX >> 4)
			return false;
		*number = *number << 4 | digit_value(*next);
	}
	*text = next;
	return true;
}

bool take_bytes(const char **text, uint8_t *bytes, size_t size)
{
	const char *next = *text;

	for (size_t i = 0; i < size; i++, next += 2) {
		if (!is_digit(next[0]) || !is_digit(next[1]))
			return false;
		bytes[i] = digit_value(next[0]) << 4 | digit_value(next[1]);
	}
	*text = next;
	return true;
}
