/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The end of a piece in which the guest went to code with a CS base, under a hardware unit that
 * writes offsets from that base. The guest nearly always exits as it fetches the first instruction
 * there, so that only the last address is an offset. If it ran on, nothing tells which far branch
 * brought the base.
 */
#ifndef TOOLS_FLOW_BASED_END_H
#define TOOLS_FLOW_BASED_END_H

#include <intel-pt.h>
#include <stdbool.h>

/* Offsets are in the stream. Zeroed, all addresses are linear. */
struct based_end {
	uint32_t base, eip;
	uint64_t arrival; /* the end of the packet from which on eip is an offset, or 0 */
	bool ran_on;
	uint64_t sure_until; /* if it ran on: where its last stretch of tracing starts */
};

/* The configuration has the piece's packets, which begin at start. */
struct based_end based_end_find(const struct pt_config *config, uint64_t start, uint32_t base,
				uint32_t eip);

/* For the address of an event, when the packets have been read up to offset. */
uint64_t based_end_linear(const struct based_end *end, uint64_t address, uint64_t offset);

#endif
