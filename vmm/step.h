/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stepper stops a guest at its branches, and tells the software PT unit what it executed.
 * Whatever it changes for an entry it changes back at the exit, so no other code sees it.
 */
#ifndef VMM_STEP_H
#define VMM_STEP_H

#include "vmm/plan.h"
#include "vmm/vcpu.h"

struct stepper {
	struct pt_stream *stream; /* the session's */
	struct plan plan;

	/* The instruction at RIP, if the last plan got as far as knowing it. */
	struct flow_insn upcoming;
	bool knows_upcoming;

	/* What this entry replaced. */
	u64 start;
	u32 blocking, idt_limit;
	bool own_trap;

	struct code_page pages[CODE_PAGES];
};

enum step_verdict {
	STEP_GUEST_EXIT,
	STEP_QUIET_EXIT, /* the guest's own, but only intercepted for the stepper */
	STEP_OWN_EXIT, /* nothing is left to handle */
};

static inline bool step_active(const struct vcpu *vcpu)
{
	return vcpu->stepper;
}

int step_create(struct vcpu *vcpu, struct pt_stream *stream);
void step_free(struct vcpu *vcpu);

/* Waits for a drain if one is needed. When the stream has ended, frees the stepper: false. */
bool step_wait(struct vcpu *vcpu);

/* Around an entry, with interrupts off. False: do not enter, call step_wait(). */
bool step_enter(struct vcpu *vcpu);
enum step_verdict step_exit(struct vcpu *vcpu, bool entered);

/* An exit handler has completed the instruction, and moved RIP. */
void step_emulated(struct vcpu *vcpu);

#endif
