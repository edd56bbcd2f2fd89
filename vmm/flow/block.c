// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flow/block.h"

#include <linux/mm.h>

#include "vmm/vmx/vmcs.h"

/* The most that one instruction can add. */
#define INSN_MAX_WORDS 2

struct builder {
	struct block *block;
	struct code_reader *reader;
	u32 shadows; /* bit n: instruction n loads SS */

	/* The instruction in hand. */
	struct x86_insn insn;
	struct flow_insn flow;
	u64 behind;
};

static bool is_xbegin(const struct x86_insn *insn)
{
	return insn->opcode == 0xc7 && (insn->reg & 7) == 7;
}

/* Looking further would be wrong, since translations change, or wasted, since it always exits. */
static bool ends_block(const struct x86_insn *insn)
{
	switch (insn->opcode) {
	case OP_0F(0x01): /* INVLPG, LMSW */
	case OP_0F(0x22): /* MOV to CR */
	case OP_0F38(0x82): /* INVPCID */
	case 0xe4 ... 0xe7:
	case 0xec ... 0xef:
	case 0xf4:
	case OP_0F(0x30):
	case OP_0F(0x32):
	case OP_0F(0xa2):
		return true;
	default:
		return false;
	}
}

static bool same_page(u64 a, u64 b)
{
	return !((a ^ b) & PAGE_MASK);
}

/* Whether it names a fixed address in its own page, as code that patches itself does. */
static bool may_patch(const struct builder *b)
{
	const struct x86_insn *insn = &b->insn;
	u64 offset;

	if (!insn->has_memory || insn->base < GPR_COUNT || insn->index < GPR_COUNT ||
	    insn->opcode == 0x8b || insn->opcode == 0x8d) /* the commonest that only read */
		return false;
	offset = x86_operand_offset(insn, NULL, b->behind);
	/* The block is remembered, and the segment may be CS's equal by the next time. */
	return same_page(linear_address(b->reader->vmcs, insn->segment, offset, b->reader->mode),
			 b->flow.ip) ||
	       same_page(code_linear(b->reader, offset), b->flow.ip);
}

static u64 direct_target(const struct builder *b)
{
	return (b->behind + b->insn.immediate) & size_mask(branch_size(&b->insn, b->reader->mode));
}

static bool fetch(struct builder *b, u64 rip)
{
	u64 ip = code_linear(b->reader, rip);

	if (!same_page(ip, b->reader->linear) ||
	    b->block->word_count > BLOCK_MAX_WORDS - INSN_MAX_WORDS ||
	    code_decode(b->reader, ip, &b->insn))
		return false;
	b->flow = flow_of(&b->insn, ip);
	b->behind = (rip + b->insn.length) & mode_mask(b->reader->mode);
	return true;
}

/* Adds the bytes of the instruction in hand to those that are compared. */
static void cover(const struct builder *b)
{
	struct block *block = b->block;
	unsigned int at = offset_in_page(b->flow.ip), end = at + b->flow.length;

	while (at < end) {
		struct block_word *word = &block->words[max(block->word_count - 1, 0)];
		unsigned int size;

		if (!block->word_count || at - word->offset >= sizeof(u64)) {
			word = &block->words[block->word_count++];
			*word = (struct block_word){ min_t(u64, at, PAGE_4K - sizeof(u64)) };
		}
		/* Also into an earlier word, since this instruction may have updated the copy. */
		memcpy(&word->value, b->reader->copy->bytes + word->offset, sizeof(u64));
		size = min_t(u64, end, word->offset + sizeof(u64)) - at;
		word->mask |= size_mask(size) << 8 * (at - word->offset);
		at += size;
	}
}

static bool contains(const struct block *block, u64 ip)
{
	for (unsigned int i = 0; i < block->count; i++)
		if (block->insns[i].ip == ip)
			return true;
	return false;
}

static void drop_last(struct block *block)
{
	block->end = block->insns[--block->count].ip;
	block->turns &= ~BIT(block->count);
	block->has_branch = false;
}

static void add_dynamic_branch(const struct builder *b)
{
	b->block->has_branch = true;
	b->block->branch = (struct dynamic_branch){ b->flow, b->behind, direct_target(b), b->insn };
	cover(b);
}

/* Adds the instruction in hand, and moves rip on. Returns whether another may follow it. */
static bool add_insn(struct builder *b, u64 *rip)
{
	struct block *block = b->block;
	bool straight = b->flow.kind == BRANCH_NONE;

	*rip = straight ? b->behind : direct_target(b);
	block->end = code_linear(b->reader, *rip);
	block->plain = !ends_block(&b->insn);
	if (!straight || block->end != b->flow.ip + b->flow.length)
		block->turns |= BIT(block->count);
	b->shadows |= (u32)loads_ss(&b->insn) << block->count;
	block->insns[block->count++] = b->flow;
	cover(b);

	if (block->turns && contains(block, block->end)) {
		drop_last(block);
		return false;
	}
	return block->plain && !block->alone;
}

static bool extend(struct builder *b, u64 *rip)
{
	struct block *block = b->block;

	if (!fetch(b, *rip) || b->flow.kind == BRANCH_FAR || is_xbegin(&b->insn))
		return false;
	if (b->flow.kind != BRANCH_NONE && b->flow.kind != BRANCH_JUMP &&
	    b->flow.kind != BRANCH_CALL) {
		add_dynamic_branch(b);
		return false;
	}
	if (b->reader->copy->rewrites_itself || may_patch(b)) {
		if (block->count)
			return false;
		block->alone = true;
	}
	return block->count < BLOCK_MAX_INSNS && add_insn(b, rip);
}

void block_make(struct block *block, struct code_reader *reader, u64 rip)
{
	struct builder b = { .block = block, .reader = reader };

	block->start = block->end = code_linear(reader, rip);
	block->context = block_context(reader);
	/* If the copy changes on the way, the block is good for this use only. */
	block->version = reader->copy->version;
	block->count = block->word_count = 0;
	block->turns = 0;
	block->plain = true;
	block->alone = block->has_branch = false;

	while (extend(&b, &rip))
		;
	while (block->count && (b.shadows & BIT(block->count - 1)))
		drop_last(block);
	block->words[block->word_count].mask = 0;
	/* With no bytes to compare, nothing would show that it is out of date. */
	if (!block->word_count)
		block->version--;
}
