/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Remembers walks of a guest's page tables. Unlike a CPU's TLB it is never stale: each use compares
 * the entries that the walk read with those that are there now.
 */
#ifndef VMM_X86_TLB_H
#define VMM_X86_TLB_H

#include "vmm/x86/page_walk.h"

#define TLB_ENTRIES 256

struct tlb_entry {
	u64 tag; /* the linear page, the epoch and the access */
	const u8 *bytes;
	bool marked; /* as in struct translation */
	struct walk_trail trail; /* no word is NULL */
};

/* All zero is empty. */
struct tlb {
	struct paging paging;
	u64 generation;
	u32 epoch;
	struct tlb_entry entries[TLB_ENTRIES];
};

/*
 * Before the first use, and whenever either may have changed. A new generation says that pages
 * which paging->memory has mapped may be gone. SMAP is ignored.
 */
void tlb_follow(struct tlb *tlb, const struct paging *paging, u64 generation);

const struct tlb_entry *tlb_fill(struct tlb *tlb, u64 linear, u32 access);

static inline struct tlb_entry *tlb_slot(struct tlb *tlb, u64 linear, u32 access)
{
	return &tlb->entries[(linear >> 12 ^ linear >> 21 ^ access) % TLB_ENTRIES];
}

static inline u64 tlb_tag(const struct tlb *tlb, u64 linear, u32 access)
{
	return (linear & ~(u64)(PAGE_4K - 1)) | tlb->epoch | access;
}

static inline bool trail_level_holds(const struct walk_trail *trail, unsigned int level)
{
	return READ_ONCE(*trail->words[level]) == trail->values[level];
}

/*
 * The page that a read or a fetch at linear would use, until the next call. NULL if the access
 * would fault, or is not to memory.
 */
static inline const struct tlb_entry *tlb_find(struct tlb *tlb, u64 linear, u32 access)
{
	const struct tlb_entry *entry = tlb_slot(tlb, linear, access);
	const struct walk_trail *trail = &entry->trail;

	if (entry->tag == tlb_tag(tlb, linear, access) && trail_level_holds(trail, 0) &&
	    trail_level_holds(trail, 1) && trail_level_holds(trail, 2) &&
	    trail_level_holds(trail, 3))
		return entry;
	return tlb_fill(tlb, linear, access);
}

#endif
