/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The guest's code as the recording knows it. The stepper decodes only from these copies, and a
 * copy goes into the stream before anything runs that differs from it. So the stepper and a later
 * decoder always see the same bytes. All of this runs with interrupts off and the stream locked.
 */
#ifndef VMM_CODE_H
#define VMM_CODE_H

#include "pt/stream.h"
#include "vmm/decode.h"
#include "vmm/walk.h"

#define CODE_PAGES 512

struct code_page {
	u64 linear;
	bool valid;
	bool rewrites_itself;
	u8 bytes[PAGE_4K];
};

/* Lasts from one exit to the next entry. */
struct code_reader {
	struct code_page *pages; /* CODE_PAGES of them, by linear address */
	struct pt_stream *stream;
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
