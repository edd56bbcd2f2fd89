/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A plan is what the guest will execute next, up to the first instruction whose effect on the flow
 * cannot be told from the registers as they are now. No address is in it twice, so at any exit RIP
 * says how far the guest came.
 */
#ifndef VMM_PLAN_H
#define VMM_PLAN_H

#include "vmm/code.h"

#define PLAN_MAX_INSNS 48

struct vcpu;

/* What makes the guest exit at the end of the plan. */
enum plan_stop {
	STOP_BREAKPOINT, /* an instruction breakpoint at end */
	STOP_TRAP, /* RFLAGS.TF: a single step, which a MOV SS makes two instructions long */
	STOP_INT, /* an IDT limit of 0: the last instruction is INT n, which TF would show in */
	STOP_TIMER, /* a preemption timer of 0: nothing runs but the delivery of an event */
};

/* What the stepper is to do in an entry. */
struct step_orders {
	struct soft_unit *units[2]; /* the host's and the guest's */
	unsigned int unit_count;
	struct pt_stream *code_stream; /* gets the code that is planned, or NULL */
	bool one_insn, may_emulate;
};

struct plan {
	/* A conditional branch before the plan that was executed on the spot. */
	bool emulated;
	struct flow_insn branch;

	enum plan_stop stop;
	unsigned int count;
	struct flow_insn insns[PLAN_MAX_INSNS];

	u64 end;
	unsigned int slot; /* the debug register for end */
	bool borrowed; /* from the guest */

	bool blind; /* the trap's last instruction is at end, and could not be fetched */
	bool returns; /* it is IRET */
	bool loads_flags; /* it sets TF itself */

	/* The page of all instructions but the first, if there are any. */
	struct code_page *home;
	u64 home_address;
};

/* Plans from RIP. A conditional branch there is executed on the spot, if the guest cannot tell. */
void plan_make(struct plan *plan, struct vcpu *vcpu, struct code_reader *reader,
	       const struct step_orders *orders);

/* After an exit: whether the first count instructions are still what they were. */
bool plan_intact(const struct plan *plan, unsigned int count, struct phys_memory *memory);

#endif
