/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copies of the guest's code, as a stream knows it. The stepper decodes only from such copies, and
 * updates one before anything runs that differs from it. So the stepper and a later decoder always
 * see the same bytes. The stream's lock must be held.
 */
#ifndef VMM_FLOW_CODE_H
#define VMM_FLOW_CODE_H

#include "pt/stream.h"
#include "vmm/vmx/cached_vmcs.h"
#include "vmm/x86/decode.h"
#include "vmm/x86/tlb.h"

/* A prime, so that the aliases of a page, which are far apart, get slots of their own. */
#define CODE_PAGES 1021

struct code_page {
	u64 linear;
	u64 address; /* physical, for the watch */
	u64 version; /* changes with anything else here */
	bool valid;
	bool rewrites_itself;
	union {
		u8 bytes[PAGE_4K];
		u64 words[PAGE_4K / sizeof(u64)];
	};
};

static inline struct code_page *code_slot(struct code_page *pages, u64 linear)
{
	return &pages[linear / PAGE_4K % CODE_PAGES];
}

/* Updates a copy, and adds what changed to the stream, if there is one. False without room. */
bool code_record(struct code_page *copy, u64 linear, const u8 *live, struct pt_stream *stream);

/* Whether the copy has what is in memory, for at most INSN_MAX_BYTES within the page. */
static inline bool code_matches(const struct code_page *copy, const u8 *live, unsigned int offset,
				unsigned int size)
{
	u64 ours, theirs;

	if (size > sizeof(u64) || offset > PAGE_4K - sizeof(u64))
		return !memcmp(copy->bytes + offset, live + offset, size);
	memcpy(&ours, copy->bytes + offset, sizeof(u64));
	memcpy(&theirs, live + offset, sizeof(u64));
	return !((ours ^ theirs) & size_mask(size));
}

/* It may be used only in a section. */
struct code_reader {
	struct cached_vmcs *vmcs;
	struct pt_stream *stream; /* or NULL */
	u32 privilege; /* WALK_USER or 0 */
	enum code_mode mode;
	u64 cs_base;
	bool recorded; /* it has added to the stream, since its owner cleared this */

	/* The page last opened, if live is set. Whatever the guest runs ends that. */
	const u8 *live;
	struct code_page *copy;
	u64 linear;
	bool marked; /* a fetch from it sets no accessed bit */

	struct tlb tlb;
	struct code_page pages[CODE_PAGES];
};

static inline u64 code_linear(const struct code_reader *reader, u64 rip)
{
	return reader->mode == MODE_64 ? rip : (u32)(reader->cs_base + rip);
}

/* False if the guest would fault or exit on fetching from the page of ip. */
static __always_inline bool code_open(struct code_reader *reader, u64 ip)
{
	u64 linear = ip & ~(u64)(PAGE_4K - 1);
	const struct tlb_entry *page;

	if (reader->live && reader->linear == linear)
		return true;
	page = tlb_find(&reader->tlb, linear, reader->privilege | WALK_FETCH);
	reader->live = page ? page->bytes : NULL;
	if (!page)
		return false;
	reader->marked = page->marked;
	if (reader->linear != linear || !reader->copy)
		reader->copy = code_slot(reader->pages, linear);
	reader->linear = linear;
	return true;
}

/* From the open page. As x86_decode(), with -ENOSPC if the stream has no room for the page. */
int code_decode(struct code_reader *reader, u64 ip, struct x86_insn *insn);

/* From any pages. False also if the bytes are no instruction. */
bool code_fetch(struct code_reader *reader, u64 ip, struct x86_insn *insn);

/* The stream may not know what is in the copies. */
void code_forget(struct code_reader *reader);

#endif
