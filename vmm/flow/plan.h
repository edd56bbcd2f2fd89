/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A plan is what the guest will execute next, up to the first instruction whose effect on the flow
 * cannot be told from the registers as they are now. No address is in it twice, so at any exit RIP
 * says how far the guest came.
 */
#ifndef VMM_FLOW_PLAN_H
#define VMM_FLOW_PLAN_H

#include "vmm/flow/block.h"
#include "vmm/vmx/vcpu_vmx.h"

/* What makes the guest exit at the end of the plan. */
enum plan_stop {
	STOP_BREAKPOINT, /* an instruction breakpoint at end */
	STOP_TRAP, /* RFLAGS.TF: a single step, which a MOV SS makes two instructions long */
	STOP_INT, /* an IDT limit of 0: the last instruction is INT n, which TF would show in */
	STOP_TIMER, /* a preemption timer of 0: nothing runs but the delivery of an event */
};

/* What the stepper is to do in an entry. */
struct step_orders {
	struct soft_unit *units[3]; /* the host's and the guest's, then NULL */
	struct pt_stream *code_stream; /* gets the code that is planned, or NULL */
	bool one_insn, may_emulate;
};

struct plan {
	/* A conditional branch before the plan that was executed on the spot. */
	bool emulated;
	struct flow_insn branch;

	/* The instructions: a dynamic branch or those of a single step, then a block's. */
	unsigned int lead_count;
	struct flow_insn lead[2];
	const struct block *block; /* or NULL */
	struct code_page *home; /* our copy of the block's page */
	const u8 *live; /* that page in the guest's memory */

	enum plan_stop stop;
	u64 end;
	unsigned int slot; /* the debug register for end */
	bool borrowed; /* the guest has a breakpoint of its own in that register */

	bool plain; /* a breakpoint ends it, and it changes no mode, translation or debug register */
	bool blind; /* a single step of an instruction that could not be fetched; that is at end */
	bool returns; /* it is IRET */
	bool loads_flags; /* it sets TF itself */
};

/* What plans are made from. A plan is good while interrupts stay off, and until the next. */
struct planner {
	bool may_emulate;
	struct code_reader reader;
	struct block blocks[BLOCK_CACHE_SLOTS];
};

/* Plans from RIP. A conditional branch there is executed on the spot, if the guest cannot tell. */
void plan_make(struct plan *plan, struct planner *planner, struct vcpu_vmx *vmx,
	       const struct guest_place *place, const struct step_orders *orders);

/*
 * A faster plan_make() for a guest that has run to the end of a plain plan, with its code unchanged
 * and TF clear. The paging and the mode are then still those that the planner has.
 */
void plan_next(struct plan *plan, struct planner *planner, struct vcpu_vmx *vmx);

static inline unsigned int plan_count(const struct plan *plan)
{
	return plan->lead_count + (plan->block ? plan->block->count : 0);
}

static inline const struct flow_insn *plan_insn(const struct plan *plan, unsigned int n)
{
	return n < plan->lead_count ? &plan->lead[n] : &plan->block->insns[n - plan->lead_count];
}

/* After an exit: whether all of its code is still what it was, the dynamic branch behind it too. */
static __always_inline bool plan_unchanged(const struct plan *plan)
{
	return !plan->block || block_matches(plan->block, plan->live);
}

/* Whether the first count instructions ran as they were planned. */
bool plan_intact(const struct plan *plan, unsigned int count);

#endif
