/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copies of the guest's code, as a stream knows it. The stepper decodes only from such copies, and
 * updates one before anything runs that differs from it. So the stepper and a later decoder always
 * see the same bytes. The stream's lock must be held.
 */
#ifndef VMM_CODE_H
#define VMM_CODE_H

#include "pt/stream.h"
#include "vmm/decode.h"
#include "vmm/walk.h"

/* A prime, so that the aliases of a page, which are far apart, get slots of their own. */
#define CODE_PAGES 1021

struct code_page {
	u64 linear;
	u64 address; /* physical, for the watch */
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

/* Decoding is most of a plan's cost, so short instructions are remembered by their bytes. */
#define DECODED_INSNS 4093

struct decoded_insn {
	u64 bytes;
	enum code_mode mode;
	struct x86_insn insn; /* its length is 0 in an unused entry */
};

/* Lasts from one exit to the next entry, with interrupts off. */
struct code_reader {
	struct code_page *pages; /* CODE_PAGES of them, by linear address */
	struct decoded_insn *decoded; /* DECODED_INSNS of them, by linear address */
	struct pt_stream *stream; /* or NULL */
	struct paging paging;
	u32 privilege; /* WALK_USER or 0 */
	enum code_mode mode;

	/* The page last opened, if live is set. */
	const u8 *live;
	struct code_page *copy;
	u64 linear;
	struct translation where;
};

/* False if the guest would fault or exit on fetching from the page of ip. */
bool code_open(struct code_reader *reader, u64 ip);

/* False also if the bytes are no instruction. */
bool code_fetch(struct code_reader *reader, u64 ip, struct x86_insn *insn);

#endif
