// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: readers_libipt block|insn TRACE ELF
 *
 * The baselines of flow --functions: libipt's block decoder or its instruction decoder, on code
 * that a section cache maps from the guest's file and keeps mapped. Prints "INSTRUCTIONS CALLS
 * FUNCTION", with only the calls that are CALL instructions.
 */
#include <gelf.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/message.h"
#include "symbols/symbols.h"

struct counts {
	uint64_t instructions, calls;
};

struct profile {
	struct symbols symbols;
	const struct symbol *current;
	struct counts *counts; /* as the symbols are sorted */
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

static inline bool count(struct profile *profile, uint64_t address, unsigned int instructions,
			 bool called)
{
	struct counts *counts;

	if (!symbol_covers(profile->current, address)) {
		profile->current = symbols_find(&profile->symbols, address);
		if (!profile->current)
			return false;
	}
	counts = &profile->counts[profile->current - profile->symbols.sorted];
	counts->instructions += instructions;
	counts->calls += called;
	return true;
}

static int count_blocks(struct pt_config *config, struct pt_image *image, struct profile *profile)
{
	struct pt_block_decoder *decoder;
	struct pt_block block;
	struct pt_event event;
	bool called = false;
	int status;

	/* Otherwise a block would go on into another function. */
	config->flags.variant.block.end_on_call = 1;
	config->flags.variant.block.end_on_jump = 1;
	decoder = pt_blk_alloc_decoder(config);
	status = pt_blk_set_image(decoder, image) ?: pt_blk_sync_forward(decoder);
	while (status >= 0 && !(status & pts_eos)) {
		if (status & pts_event_pending) {
			status = pt_blk_event(decoder, &event, sizeof(event));
			continue;
		}
		status = pt_blk_next(decoder, &block, sizeof(block));
		if (!block.ninsn)
			continue;
		if (!count(profile, block.ip, block.ninsn, called))
			status = -pte_nomap;
		called = block.iclass == ptic_call;
	}
	pt_blk_free_decoder(decoder);
	return status;
}

static int count_insns(struct pt_config *config, struct pt_image *image, struct profile *profile)
{
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(config);
	int status = pt_insn_set_image(decoder, image) ?: pt_insn_sync_forward(decoder);
	struct pt_event event;
	struct pt_insn insn;
	bool called = false;

	while (status >= 0 && !(status & pts_eos)) {
		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			continue;
		}
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (!count(profile, insn.ip, 1, called))
			status = -pte_nomap;
		called = insn.iclass == ptic_call;
	}
	pt_insn_free_decoder(decoder);
	return status;
}

static int fill_profile(struct profile *profile, bool by_blocks, const struct mapping *trace,
			const char *path)
{
	struct pt_config config = { .size = sizeof(config),
				    .begin = (uint8_t *)trace->bytes,
				    .end = (uint8_t *)trace->bytes + trace->size };
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	struct pt_image *image = pt_image_alloc(NULL);
	int status = add_code(image, cache, profile->symbols.elf, path);

	if (status >= 0)
		status = (by_blocks ? count_blocks : count_insns)(&config, image, profile);
	pt_image_free(image);
	pt_iscache_free(cache);
	return status < 0 ? fail("%s", pt_errstr(pt_errcode(status))) : 0;
}

static void print_profile(const struct profile *profile)
{
	for (size_t i = 0; i < profile->symbols.count; i++)
		if (profile->counts[i].instructions)
			printf("%" PRIu64 " %" PRIu64 " %s\n", profile->counts[i].instructions,
			       profile->counts[i].calls, profile->symbols.sorted[i].name);
}

int main(int argc, char **argv)
{
	struct profile profile = {};
	struct mapping trace;
	bool filled;

	if (argc != 4 || mapping_of_path(&trace, argv[2]) ||
	    symbols_open(&profile.symbols, argv[3]))
		return EXIT_FAILURE;
	profile.counts = calloc(profile.symbols.count, sizeof(*profile.counts));
	filled = profile.counts &&
		 !fill_profile(&profile, !strcmp(argv[1], "block"), &trace, argv[3]);
	if (filled)
		print_profile(&profile);
	free(profile.counts);
	return filled ? EXIT_SUCCESS : EXIT_FAILURE;
}
