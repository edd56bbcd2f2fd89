// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/code.h"

#include <gelf.h>
#include <stdlib.h>

#include "common/message.h"
#include "common/set.h"

int code_pieces_add(struct code_pieces *code, struct code_piece piece)
{
	if (!(code->count & (code->count + 1))) {
		struct code_piece *pieces =
			reallocarray(code->pieces, 2 * code->count + 1, sizeof(piece));

		if (!pieces)
			return fail("out of memory");
		code->pieces = pieces;
	}
	code->pieces[code->count++] = piece;
	return 0;
}

int code_pieces_of_symbols(struct code_pieces *code, const struct symbols *symbols)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(symbols->elf, section));) {
		const Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
		    ~header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR))
			continue;
		data = elf_rawdata(section, NULL);
		if (data && data->d_size &&
		    code_pieces_add(
			    code, (struct code_piece){ .address = header.sh_addr + symbols->offset,
						       .bytes = data->d_buf,
						       .size = data->d_size }))
			return -1;
	}
	code_pieces_sort(code);
	return 0;
}

/* Of the pieces at one address, code_pieces_at() finds the last. */
static int compare_pieces(const void *left, const void *right)
{
	const struct code_piece *a = left, *b = right;

	return compare_numbers(a->address, b->address) ?: b->presumed - a->presumed;
}

void code_pieces_sort(struct code_pieces *code)
{
	if (code->count)
		qsort(code->pieces, code->count, sizeof(*code->pieces), compare_pieces);
}

void code_pieces_free(struct code_pieces *code)
{
	free(code->pieces);
	*code = (struct code_pieces){};
}

struct code_piece code_pieces_at(const struct code_pieces *code, uint64_t address)
{
	size_t low = 0, high = code->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (code->pieces[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? code_piece_from(&code->pieces[low - 1], address) : (struct code_piece){};
}
