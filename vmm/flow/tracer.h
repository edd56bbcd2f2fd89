/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Decides for each entry how a vCPU's flow is traced: by the stepper for the host's software unit
 * and for the guest's own, by the hardware unit, with a watch on its memory, or not at all.
 */
#ifndef VMM_FLOW_TRACER_H
#define VMM_FLOW_TRACER_H

#include "vmm/flow/irq_throttle.h"
#include "vmm/flow/step.h"
#include "vmm/vmx/vmx.h"
#include "vmm/flow/exec_watch.h"

struct vcpu;

/* What the host's stream wants at present. */
enum host_flow {
	HOST_FLOW_OFF,
	HOST_FLOW_WAITING,
	HOST_FLOW_SOFT,
	HOST_FLOW_HARD
};

struct tracer {
	struct pt_stream *stream; /* the session's, or NULL */
	struct stream_writer writer;
	u32 generation; /* of the stream, when flow was derived from it */
	enum host_flow flow;
	bool engaged; /* anything at all is traced */

	struct stepper *stepper; /* made when first needed */
	struct exec_watch watch;
	struct irq_throttle throttle;

	/* This entry. */
	bool stepped, on_view;
	u64 check_at; /* the stepper goes on by itself until it has written so many bytes */
	u64 offset; /* of the host's trace */
	bool marked; /* the exit ended a stretch of it, at offset */
	struct vmx_msr_entry rtit_at_exit;
};

/* What an exit is to the tracer. */
enum exit_owner {
	OWNER_GUEST,
	OWNER_SHARED, /* the guest's doing, but intercepted only for the tracer, and not logged */
	OWNER_TRACER, /* nothing is left to handle */
};

int tracer_create(struct vcpu *vcpu);
void tracer_free(struct vcpu *vcpu);

/* Around the guest loop. The first may sleep, and the second follows only its 0. */
int tracer_begin(struct vcpu *vcpu);
void tracer_end(struct vcpu *vcpu);

/* Around an entry while engaged, with interrupts off. False: leave the guest loop instead. */
bool tracer_enter(struct vcpu *vcpu);
enum exit_owner tracer_exit(struct vcpu *vcpu, bool entered);

/* Between the two, after an exit: true if it was the stepper's, and the next entry is ready. */
bool tracer_step_on(struct vcpu *vcpu);

/* Before the vCPU stays out of its guest for long: puts an emulated instruction into the trace. */
void tracer_settle(struct vcpu *vcpu);

/* tracer_hard.c: lends the CPU's PT to this entry. False if the host is using it. */
bool tracer_hard_enter(struct vcpu *vcpu);
void tracer_hard_exit(struct vcpu *vcpu, bool entered);

#endif
