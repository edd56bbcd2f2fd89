// SPDX-License-Identifier: GPL-2.0-only
/* SDM, "Table of Physical Addresses (ToPA)", "ToPA Errors" and "Single Range Output". */
#include "pt/topa.h"

#define ENTRY_FLAGS (PT_TOPA_END | PT_TOPA_INT | PT_TOPA_STOP | PT_TOPA_SIZE)

static u64 region_address(u64 entry)
{
	return entry & ~(u64)(PAGE_4K - 1);
}

static u64 region_size(u64 entry)
{
	return (u64)PAGE_4K << ((entry & PT_TOPA_SIZE) >> PT_TOPA_SIZE_SHIFT);
}

static bool load_entry(struct topa_output *out)
{
	const struct rtit_regs *regs = out->regs;
	u64 index = PT_PTRS_INDEX(regs->output_ptrs);
	const u8 *slot;

	if (regs->output_base % PAGE_4K)
		return false;
	slot = out->memory->map(out->memory, regs->output_base + index * sizeof(u64), false);
	if (!slot)
		return false;
	out->entry = READ_ONCE(*(const u64 *)slot);

	if ((out->entry & ~ENTRY_FLAGS) % PAGE_4K || out->entry >> out->caps->phys_bits)
		return false;
	if (out->entry & PT_TOPA_END)
		return index && !(out->entry & (PT_TOPA_INT | PT_TOPA_STOP));
	return !(region_address(out->entry) & (region_size(out->entry) - 1));
}

static bool open_page(struct topa_output *out)
{
	struct rtit_regs *regs = out->regs;
	u64 offset;

	if (!load_entry(out))
		return false;
	/* Entry 0 cannot be an END, so one link is all there can be. */
	if (out->entry & PT_TOPA_END) {
		regs->output_base = region_address(out->entry);
		regs->output_ptrs = PT_PTRS(0, 0);
		if (!load_entry(out))
			return false;
	}

	offset = PT_PTRS_OFFSET(regs->output_ptrs);
	if (offset >= region_size(out->entry))
		return false;
	out->cursor = out->memory->map(out->memory, region_address(out->entry) + offset, true);
	if (!out->cursor)
		return false;
	out->room = PAGE_4K - offset % PAGE_4K;
	return true;
}

static bool open_range(struct topa_output *out)
{
	const struct rtit_regs *regs = out->regs;
	u64 mask = (u32)regs->output_ptrs | PT_PTRS_ONES;
	u64 offset = PT_PTRS_OFFSET(regs->output_ptrs);
	u64 address = regs->output_base + offset;

	if ((mask & (mask + 1)) || (regs->output_base & mask) || offset > mask)
		return false;
	out->cursor = out->memory->map(out->memory, address, true);
	if (!out->cursor)
		return false;
	out->room = min_t(u64, mask + 1 - offset, PAGE_4K - address % PAGE_4K);
	return true;
}

static void close_region(struct topa_output *out)
{
	struct rtit_regs *regs = out->regs;

	if (out->entry & PT_TOPA_INT)
		out->pmi = true;
	if (out->entry & PT_TOPA_STOP)
		regs->status |= PT_STATUS_STOPPED;
	else
		regs->output_ptrs = PT_PTRS(PT_PTRS_INDEX(regs->output_ptrs) + 1, 0);
}

void topa_write(struct topa_output *out, const u8 *bytes, u32 count)
{
	struct rtit_regs *regs = out->regs;
	bool tables = regs->ctl & PT_CTL_TOPA;

	while (count && !(regs->status & (PT_STATUS_ERROR | PT_STATUS_STOPPED))) {
		u32 part;

		if (!out->room && !(tables ? open_page(out) : open_range(out))) {
			regs->status |= PT_STATUS_ERROR;
			return;
		}
		part = min_t(u32, count, out->room);
		memcpy(out->cursor, bytes, part);
		out->cursor += part;
		out->room -= part;
		bytes += part;
		count -= part;

		regs->output_ptrs += (u64)part << 32;
		if (!tables)
			regs->output_ptrs &= (regs->output_ptrs | PT_PTRS_ONES) << 32 | 0xffffffff;
		else if (PT_PTRS_OFFSET(regs->output_ptrs) == region_size(out->entry))
			close_region(out);
	}
}
