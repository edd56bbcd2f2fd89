// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/x86/tlb.h"

#include <asm/processor-flags.h>

/* In a tag, the epoch is between the access and the page. It is never 0. */
#define EPOCH_STEP (2 * WALK_FETCH)

static bool same_paging(const struct paging *a, const struct paging *b)
{
	u64 changes = (a->cr0 ^ b->cr0) | (a->cr3 ^ b->cr3) | (a->cr4 ^ b->cr4);

	for (unsigned int i = 0; i < PDPTE_COUNT; i++)
		changes |= a->pdptes[i] ^ b->pdptes[i];
	return !changes && a->long_mode == b->long_mode && a->nx == b->nx;
}

void tlb_follow(struct tlb *tlb, const struct paging *paging, u64 generation)
{
	if (tlb->epoch && generation == tlb->generation && same_paging(paging, &tlb->paging))
		return;
	tlb->paging = *paging;
	tlb->paging.rflags = X86_EFLAGS_AC;
	tlb->generation = generation;
	tlb->epoch += EPOCH_STEP;
	if (tlb->epoch < PAGE_4K)
		return;
	for (unsigned int i = 0; i < TLB_ENTRIES; i++)
		tlb->entries[i].tag = 0;
	tlb->epoch = EPOCH_STEP;
}

const struct tlb_entry *tlb_fill(struct tlb *tlb, u64 linear, u32 access)
{
	static const u64 unused_level;
	struct phys_memory *memory = tlb->paging.memory;
	struct tlb_entry *entry = tlb_slot(tlb, linear, access);
	u64 page = linear & ~(u64)(PAGE_4K - 1);
	struct translation found;
	const u8 *bytes;

	if (!is_canonical(page) || page_walk(&tlb->paging, page, access, WALK_PEEK, &found))
		return NULL;
	bytes = memory->map(memory, found.address, false);
	if (!bytes)
		return NULL;

	*entry = (struct tlb_entry){ tlb_tag(tlb, page, access), bytes, found.marked, found.trail };
	for (unsigned int level = 0; level < WALK_MAX_LEVELS; level++)
		if (!entry->trail.words[level])
			entry->trail.words[level] = &unused_level;
	return entry;
}
