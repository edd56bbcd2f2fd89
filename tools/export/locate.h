/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds where in a vCPU's flow each of its exits happened. The packets hold no time, so the place
 * is deduced, and only where it is certain: if an instruction ran as often as it exited, its nth
 * exit belongs to its nth run. The same holds for faults, and for an instruction that ran once.
 */
#ifndef TOOLS_EXPORT_LOCATE_H
#define TOOLS_EXPORT_LOCATE_H

#include "flow/decoder.h"
#include "log/exits.h"

struct exit_place {
	uint64_t step; /* the exit's step of the flow, counted from 1; 0 if it is unknown */
	bool fault; /* that step enters the handler */
};

struct locator;

/*
 * exits is a file of struct vm_exit, in time order; those of other vCPUs are passed over. Reads it
 * and the flow once. NULL after a message.
 */
struct locator *locator_new(const struct flow_source *source, FILE *exits, unsigned int vcpu);
void locator_free(struct locator *locator);

/* 1 with the next exit, 0 at the end, or -1 after a message. Known places never go back. */
int locator_next(struct locator *locator, struct vm_exit *exit, struct exit_place *place);

/* The length of the whole flow. */
uint64_t locator_steps(const struct locator *locator);

#endif
