/* SPDX-License-Identifier: GPL-2.0-only */
/* Code in pieces: that of a file of symbols, and that which it is compared with. */
#ifndef TOOLS_SYMBOLS_CODE_H
#define TOOLS_SYMBOLS_CODE_H

#include "symbols/symbols.h"

struct code_piece {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
	bool presumed; /* it is where the file would be loaded, which says nothing if it differs */
};

/* Zeroed, it is empty. */
struct code_pieces {
	struct code_piece *pieces;
	size_t count;
};

/* The bytes are not copied. -1 after a message. */
int code_pieces_add(struct code_pieces *code, struct code_piece piece);

/* The code sections, sorted. A map and a debug file have none. -1 after a message. */
int code_pieces_of_symbols(struct code_pieces *code, const struct symbols *symbols);

void code_pieces_sort(struct code_pieces *code);
void code_pieces_free(struct code_pieces *code);

/* In sorted pieces: what is known from the address on. The size is 0 if nothing is. */
struct code_piece code_pieces_at(const struct code_pieces *code, uint64_t address);

/* What is left of a piece from an address on. */
static inline struct code_piece code_piece_from(const struct code_piece *piece, uint64_t address)
{
	uint64_t skipped = address - piece->address;

	if (skipped >= piece->size)
		return (struct code_piece){ .address = address };
	return (struct code_piece){ .address = address,
				    .bytes = piece->bytes + skipped,
				    .size = piece->size - skipped };
}

/* Zero, NOP and INT3 fill gaps, and keep room for patches. */
static inline bool is_padding(uint8_t byte)
{
	return !byte || byte == 0x90 || byte == 0xcc;
}

#endif
