// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: readers_libipt TRACE ELF
 *
 * The baseline of flow --functions: pt_insn_next() in a loop, on code that libipt maps from the
 * guest's file and keeps mapped. Prints "INSTRUCTIONS CALLS FUNCTION", with only the calls that are
 * CALL instructions.
 */
#include <gelf.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/message.h"
#include "symbols/symbols.h"

struct counts {
	uint64_t instructions, calls;
};

static int add_code(struct pt_image *image, struct pt_image_section_cache *cache, Elf *elf,
		    const char *path)
{
	GElf_Phdr header;
	int status = pt_iscache_set_limit(cache, UINT64_MAX);

	for (int i = 0; status >= 0 && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD || !(header.p_flags & PF_X))
			continue;
		status = pt_iscache_add_file(cache, path, header.p_offset, header.p_filesz,
					     header.p_vaddr);
		if (status >= 0)
			status = pt_image_add_cached(image, cache, status, NULL);
	}
	return status;
}

static int count(struct pt_insn_decoder *decoder, const struct symbols *symbols,
		 struct counts *counts)
{
	const struct symbol *symbol = NULL;
	int status = pt_insn_sync_forward(decoder);
	struct pt_insn insn = {};
	struct pt_event event;

	while (status >= 0 && !(status & pts_eos)) {
		bool called = insn.iclass == ptic_call;

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			continue;
		}
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (!symbol_covers(symbol, insn.ip))
			symbol = symbols_find(symbols, insn.ip);
		if (!symbol)
			return -pte_nomap;
		counts[symbol - symbols->sorted].instructions++;
		counts[symbol - symbols->sorted].calls += called;
	}
	return status;
}

static int print_profile(const struct mapping *trace, const struct symbols *symbols,
			 const char *path)
{
	const struct pt_config config = { .size = sizeof(config),
					  .begin = (uint8_t *)trace->bytes,
					  .end = (uint8_t *)trace->bytes + trace->size };
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	struct counts *counts = calloc(symbols->count, sizeof(*counts));
	int status = counts ? add_code(pt_insn_get_image(decoder), cache, symbols->elf, path) :
			      -pte_nomem;

	if (status >= 0)
		status = count(decoder, symbols, counts);
	for (size_t i = 0; status >= 0 && i < symbols->count; i++)
		if (counts[i].instructions)
			printf("%" PRIu64 " %" PRIu64 " %s\n", counts[i].instructions,
			       counts[i].calls, symbols->sorted[i].name);
	free(counts);
	pt_insn_free_decoder(decoder);
	pt_iscache_free(cache);
	return status < 0 ? fail("%s", pt_errstr(pt_errcode(status))) : 0;
}

int main(int argc, char **argv)
{
	struct symbols symbols;
	struct mapping trace;

	if (argc != 3 || mapping_of_path(&trace, argv[1]) || symbols_open(&symbols, argv[2]) ||
	    print_profile(&trace, &symbols, argv[2]))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}
