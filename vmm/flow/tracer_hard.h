/* SPDX-License-Identifier: GPL-2.0-only */
/* Lends the CPU's own PT to one entry of a guest. Both run in a section. */
#ifndef VMM_FLOW_TRACER_HARD_H
#define VMM_FLOW_TRACER_HARD_H

#include "pt/stream.h"
#include "vmm/vmx/vcpu_vmx.h"

struct hard_tracer {
	/* The MSR lists, which have one entry each. */
	struct vmx_msr_entry entry_load, exit_load, exit_store;
};

/* Whether a unit that leaves the CS base out of its addresses may trace the guest from here. */
bool tracer_hard_needs_no_base(struct vcpu_vmx *vmx, const struct guest_place *place);

/* False, with the stream in its error state, if the host is using PT. */
bool tracer_hard_enter(struct hard_tracer *tracer, struct pt_stream *stream);
void tracer_hard_exit(struct hard_tracer *tracer, struct pt_stream *stream, struct vcpu_vmx *vmx,
		      bool entered);

#endif
