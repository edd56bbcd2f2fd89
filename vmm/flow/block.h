/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A block is what follows from an address whatever the registers hold: instructions of one page,
 * through direct jumps and calls, with no address twice. A breakpoint at its end is sure to hit.
 * Blocks are remembered, and compared with the guest's code before each use.
 */
#ifndef VMM_FLOW_BLOCK_H
#define VMM_FLOW_BLOCK_H

#include "vmm/flow/code.h"

#define BLOCK_MAX_INSNS 24
#define BLOCK_MAX_WORDS 12
#define BLOCK_CACHE_SLOTS 4096

/* A near branch whose way depends on the registers. */
struct dynamic_branch {
	struct flow_insn flow;
	u64 behind, target; /* RIPs; the second is that of a conditional branch */
	struct x86_insn insn;
};

/* Eight bytes of a page, of which those in the mask must have the value. */
struct block_word {
	u64 offset, value, mask;
};

struct block {
	u64 start, end; /* linear */
	u64 context, version; /* what it was made for */

	u8 count;
	u32 turns; /* bit n: instruction n is a branch, or not simply followed by the next */
	bool plain; /* it changes no translation, and needs no exit */
	bool alone; /* it may change itself, so no instruction may come before it in a plan */
	bool has_branch; /* branch describes the instruction at end, which is in the same page */

	/* The bytes of its instructions and of the branch. A word with a mask of 0 ends them. */
	u8 word_count;
	struct block_word words[BLOCK_MAX_WORDS + 1];

	struct dynamic_branch branch;
	struct flow_insn insns[BLOCK_MAX_INSNS];
};

/* MOV SS or POP SS, after which the next instruction takes no breakpoint and no trap. */
static inline bool loads_ss(const struct x86_insn *insn)
{
	return insn->opcode == 0x17 || (insn->opcode == 0x8e && (insn->reg & 7) == SEG_SS);
}

/* In 64-bit code, Intel's near branches ignore the operand size. */
static inline unsigned int branch_size(const struct x86_insn *insn, enum code_mode mode)
{
	return mode == MODE_64 ? 8 : insn->operand_size;
}

static __always_inline bool block_matches(const struct block *block, const u8 *live)
{
	const struct block_word *word = block->words;

	for (; word->mask; word++)
		if ((READ_ONCE(*(const u64 *)(live + word->offset)) ^ word->value) & word->mask)
			return false;
	return true;
}

static inline u64 block_context(const struct code_reader *reader)
{
	return reader->cs_base << 2 | reader->mode;
}

/* From the open page, which has rip. */
void block_make(struct block *block, struct code_reader *reader, u64 rip);

/*
 * The block at rip, until the next call, with its page open. It may have no instructions. NULL if
 * the guest would fault or exit on the fetch.
 */
static __always_inline const struct block *block_at(struct block cache[BLOCK_CACHE_SLOTS],
						    struct code_reader *reader, u64 rip)
{
	u64 ip = code_linear(reader, rip);
	struct block *block = &cache[(ip ^ ip >> 12) % BLOCK_CACHE_SLOTS];

	if (!code_open(reader, ip))
		return NULL;
	if (unlikely(block->start != ip || block->context != block_context(reader) ||
		     block->version != reader->copy->version ||
		     !block_matches(block, reader->live)))
		block_make(block, reader, rip);
	return block;
}

#endif
