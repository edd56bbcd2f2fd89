/* SPDX-License-Identifier: GPL-2.0-only */
/* Lends the CPU's own PT to one entry of a guest. Both run with interrupts off. */
#ifndef VMM_FLOW_TRACER_HARD_H
#define VMM_FLOW_TRACER_HARD_H

#include "pt/stream.h"
#include "vmm/vmx/host.h"

struct hard_tracer {
	struct host_state *host; /* has the MSR lists */
	struct vmx_msr_entry rtit_at_exit;
};

/* False, with the stream in its error state, if the host is using PT. */
bool tracer_hard_enter(struct hard_tracer *tracer, struct pt_stream *stream);
void tracer_hard_exit(struct hard_tracer *tracer, struct pt_stream *stream, bool entered);

#endif
