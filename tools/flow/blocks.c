// SPDX-License-Identifier: GPL-2.0-only
/*
 * libipt does not export its reader of instructions, and another would differ from it on odd code.
 * So a block is learnt by letting libipt decode tiny made-up traces that start there.
 */
#include "flow/blocks.h"

#include <stdlib.h>
#include <string.h>

#include "common/macros.h"
#include "common/message.h"

#define MAX_BLOCK_INSTRUCTIONS 16
#define SET_BITS 15
#define WAYS 2
#define PROBE_BYTES 32

struct block_cache {
	struct flow_code *code;
	uint8_t probe[PROBE_BYTES];
	struct pt_encoder *encoder;
	struct pt_insn_decoder *decoder;
	struct code_block *sets[1 << SET_BITS][WAYS]; /* the one used last comes first */
};

/* Leaves the decoder at the address, with the given packet still to come. */
static void start_probe(struct block_cache *cache, uint64_t address, enum pt_exec_mode mode,
			struct pt_packet last)
{
	const struct pt_packet packets[] = {
		{ .type = ppt_psb },
		{ .type = ppt_mode,
		  .payload.mode = { .leaf = pt_mol_exec, .bits.exec = pt_set_exec_mode(mode) } },
		{ .type = ppt_fup, .payload.ip = { pt_ipc_full, address } },
		{ .type = ppt_psbend },
		last,
	};
	struct pt_event event;

	pt_enc_sync_set(cache->encoder, 0);
	for (size_t i = 0; i < ARRAY_SIZE(packets); i++)
		pt_enc_next(cache->encoder, &packets[i]);
	pt_insn_sync_set(cache->decoder, 0);
	pt_insn_event(cache->decoder, &event, sizeof(event));
}

/*
 * Reads a block's instructions. The made-up trace ends with a TIP.PGD, so libipt reports an event
 * at the first instruction that could end tracing.
 */
static int read_instructions(struct block_cache *cache, uint64_t address, enum pt_exec_mode mode,
			     struct code_block *block)
{
	struct pt_insn insn = {};
	int status;

	start_probe(cache, address, mode, (struct pt_packet){ .type = ppt_tip_pgd });
	do {
		status = pt_insn_next(cache->decoder, &insn, sizeof(insn));
		if (status == -pte_nomap || status == -pte_bad_insn || insn.iclass == ptic_error)
			return block->count ? 0 : status;
		block->instructions[block->count++] = flow_instruction_of(&insn);
		block->following = insn.ip + insn.size;
		block->leaves_context = status > 0 && (status & pts_event_pending);
	} while (insn.iclass == ptic_other && !block->leaves_context &&
		 block->count < MAX_BLOCK_INSTRUCTIONS);
	return 0;
}

/*
 * Finds a direct branch's target. The made-up trace has one "taken" bit and no TIP, so libipt can
 * follow the branch only if it is direct.
 */
static void read_target(struct block_cache *cache, struct code_block *block)
{
	const struct flow_instruction *last = &block->instructions[block->count - 1];
	struct pt_insn insn;

	if (last->class == ptic_other || last->class == ptic_ptwrite)
		return;
	start_probe(cache, last->address, last->mode,
		    (struct pt_packet){ .type = ppt_tnt_8, .payload.tnt = { 1, 1 } });
	block->is_direct = pt_insn_next(cache->decoder, &insn, sizeof(insn)) >= 0;
	if (!block->is_direct)
		return;
	pt_insn_next(cache->decoder, &insn, sizeof(insn));
	block->target = insn.ip;
}

static size_t block_bytes(unsigned int count)
{
	return sizeof(struct code_block) + count * sizeof(struct flow_instruction);
}

static int learn(struct block_cache *cache, uint64_t address, enum pt_exec_mode mode,
		 struct code_block **learnt)
{
	struct code_block *block = malloc(block_bytes(MAX_BLOCK_INSTRUCTIONS));
	int status;

	if (!block)
		return -pte_nomem;
	*block = (struct code_block){ .checked = cache->code->replay.changes };
	status = read_instructions(cache, address, mode, block);
	if (status) {
		free(block);
		return status;
	}
	read_target(cache, block);
	*learnt = realloc(block, block_bytes(block->count)) ?: block;
	return 0;
}

static bool is_unchanged(struct block_cache *cache, struct code_block *block)
{
	uint8_t now[MAX_BLOCK_INSTRUCTIONS * pt_max_insn_size];
	uint64_t start = block->instructions->address;
	size_t size = block->following - start;

	if (block->checked == cache->code->replay.changes)
		return true;
	if (flow_code_read(cache->code, start, now, size) < size)
		return false;
	for (unsigned int i = 0; i < block->count; i++) {
		const struct flow_instruction *instruction = &block->instructions[i];

		if (memcmp(&now[instruction->address - start], instruction->bytes,
			   instruction->size))
			return false;
	}
	block->checked = cache->code->replay.changes;
	return true;
}

static bool starts_at(const struct code_block *block, uint64_t address, enum pt_exec_mode mode)
{
	return block && block->instructions->address == address &&
	       block->instructions->mode == mode;
}

/* Makes the block the first of its set. Out of line, so that a hit saves no registers. */
static __attribute__((noinline)) int bring_in(struct block_cache *cache, uint64_t address,
					      enum pt_exec_mode mode, struct code_block **set,
					      const struct code_block **block)
{
	int status = 0;

	if (!starts_at(set[0], address, mode)) {
		struct code_block *older = set[1];

		set[1] = set[0];
		set[0] = older;
	}
	if (!starts_at(set[0], address, mode) || !is_unchanged(cache, set[0])) {
		free(set[0]);
		set[0] = NULL;
		status = learn(cache, address, mode, &set[0]);
	}
	*block = set[0];
	return status;
}

int block_cache_find(struct block_cache *cache, uint64_t address, enum pt_exec_mode mode,
		     const struct code_block **block)
{
	struct code_block **set = cache->sets[(address ^ address >> SET_BITS) % (1 << SET_BITS)];

	if (!starts_at(set[0], address, mode) || set[0]->checked != cache->code->replay.changes)
		return bring_in(cache, address, mode, set, block);
	*block = set[0];
	return 0;
}

struct block_cache *block_cache_new(struct flow_code *code)
{
	struct block_cache *cache = calloc(1, sizeof(*cache));
	struct pt_config config;

	if (cache) {
		pt_config_init(&config);
		config.begin = cache->probe;
		config.end = cache->probe + sizeof(cache->probe);
		cache->code = code;
		cache->encoder = pt_alloc_encoder(&config);
		cache->decoder = pt_insn_alloc_decoder(&config);
	}
	if (!cache || !cache->encoder || !cache->decoder) {
		message("out of memory");
		block_cache_free(cache);
		return NULL;
	}
	flow_code_serve(code, cache->decoder);
	return cache;
}

void block_cache_free(struct block_cache *cache)
{
	if (!cache)
		return;
	for (size_t set = 0; set < 1 << SET_BITS; set++)
		for (size_t way = 0; way < WAYS; way++)
			if (cache->sets[set][way])
				free(cache->sets[set][way]);
	pt_insn_free_decoder(cache->decoder);
	pt_free_encoder(cache->encoder);
	free(cache);
}
