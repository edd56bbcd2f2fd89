/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows a trace a block at a time, with libipt's query decoder. It gives what libipt's instruction
 * decoder gives, with the same statuses at the same offsets, or else it declines.
 */
#ifndef TOOLS_FLOW_BLOCK_WALK_H
#define TOOLS_FLOW_BLOCK_WALK_H

#include "flow/blocks.h"

/* A status: what comes next is rare or makes no sense. The walk is of no more use. */
#define WALK_DECLINES (-pte_not_supported)

/* That of the CPU, as the SDM's "Indirect Transfer Compression for Returns" has it. */
#define RETURN_STACK_DEPTH 64

/* When an event that was read takes effect. */
enum event_timing {
	EVENT_NONE,
	EVENT_AT_ONCE,
	EVENT_AT_ADDRESS, /* before the instruction there */
	EVENT_BY_INSTRUCTION, /* after the first one that can cause it */
	EVENT_NOT_HANDLED,
};

/* Zeroed but for the first three, it is ready to start. */
struct block_walk {
	struct pt_query_decoder *query;
	struct flow_code *code;
	struct block_cache *blocks;
	int query_status;

	bool enabled;
	uint64_t address;
	enum pt_exec_mode mode;

	struct pt_event event;
	enum event_timing timing;
	uint64_t event_address;
	const struct code_block *cause; /* if its last instruction has just caused the event */

	uint64_t returns[RETURN_STACK_DEPTH]; /* a ring */
	unsigned int return_top;
	unsigned int return_count;
};

/* These return as flow_run_start(), flow_run_next() and flow_run_event() do, or WALK_DECLINES. */
int block_walk_start(struct block_walk *walk);
int block_walk_next(struct block_walk *walk, struct flow_stretch *stretch);
int block_walk_event(struct block_walk *walk, struct pt_event *event);

#endif
