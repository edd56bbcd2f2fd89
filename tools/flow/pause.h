/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What happened between a TIP.PGD and the next TIP.PGE. That may be nothing, as at a change of
 * code; an instruction that the hypervisor completed; or any amount of code outside the filters.
 */
#ifndef TOOLS_FLOW_PAUSE_H
#define TOOLS_FLOW_PAUSE_H

#include "flow/step.h"
#include "recording/recording.h"

struct flow_pause {
	bool open;
	uint64_t to; /* where the vCPU went; may be unknown */

	/* The instruction that did not run yet. Its address is unknown if a branch ended the trace. */
	struct flow_instruction next; /* the size is that of the bytes that are known */
};

/* Ends a pause, at an address that is unknown if the trace ends. Whether that gives a step. */
bool flow_pause_end(struct flow_pause *pause, const struct flow_setup *setup, uint64_t back,
		    struct flow_step *step);

#endif
