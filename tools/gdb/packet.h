/* SPDX-License-Identifier: GPL-2.0-only */
/* The framing of gdb's remote protocol, and the fields inside a packet. All input is untrusted. */
#ifndef TOOLS_GDB_PACKET_H
#define TOOLS_GDB_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PACKET_MAX_BYTES 0x4000

/* Zeroed, it is between two packets. */
struct packet_parser {
	enum {
		PARSER_IDLE,
		PARSER_TEXT,
		PARSER_SUM_HIGH,
		PARSER_SUM_LOW
	} state;
	char sum[2];
	size_t size; /* may pass the limit; the excess is not kept */
	char text[PACKET_MAX_BYTES + 1];
};

enum packet_event {
	PACKET_INCOMPLETE,
	PACKET_COMPLETE, /* text holds it, with a NUL behind */
	PACKET_CORRUPT,
	PACKET_TOO_LONG,
};

/* Bytes between packets are dropped, and a '$' always starts anew. */
enum packet_event packet_feed(struct packet_parser *parser, char byte);

uint8_t packet_checksum(const char *text, size_t size);

/* Each takes a field from the start of *text. If it is not there, they leave *text alone. */
bool take_word(const char **text, const char *word);
bool take_number(const char **text, uint64_t *number); /* hexadecimal, up to 64 bits */
bool take_bytes(const char **text, uint8_t *bytes, size_t size); /* two digits each */

#endif
