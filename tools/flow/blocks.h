/* SPDX-License-Identifier: GPL-2.0-only */
/* A cache of the code's straight runs of instructions, as libipt reads them. */
#ifndef TOOLS_FLOW_BLOCKS_H
#define TOOLS_FLOW_BLOCKS_H

#include "flow/code.h"
#include "flow/step.h"

/* Only its last instruction can be a branch, or change the address space. */
struct code_block {
	uint64_t checked; /* the cache's own */
	uint64_t following; /* the address behind it */
	uint64_t target; /* of a direct branch */
	bool is_direct;
	bool leaves_context; /* a far branch or a write to CR3, which can end a filtered trace */
	unsigned int count;
	struct flow_instruction instructions[];
};

struct block_cache;

/* It follows the changes of the code, and takes at most 45 MiB. NULL after a message. */
struct block_cache *block_cache_new(struct flow_code *code);
void block_cache_free(struct block_cache *cache);

/* 0, or libipt's error for the instruction there. The block is valid until the next call. */
int block_cache_find(struct block_cache *cache, uint64_t address, enum pt_exec_mode mode,
		     const struct code_block **block);

#endif
