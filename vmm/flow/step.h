/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stepper stops a guest at its branches, and tells software PT units what it executed.
 * Whatever it changes for an entry it changes back at the exit, so no other code sees it.
 */
#ifndef VMM_FLOW_STEP_H
#define VMM_FLOW_STEP_H

#include "vmm/flow/plan.h"

struct vcpu;

struct stepper {
	struct step_orders orders;
	struct plan plan;
	struct guest_place place; /* of the last entry or exit */

	bool timed; /* some unit writes TSC packets */

	/* The instruction there, if the last plan got as far as knowing it. */
	struct flow_insn upcoming;
	bool knows_upcoming;

	/* An exit handler completed it, and the units have yet to be told. */
	bool emulated;
	struct guest_place after_emulation;

	/* What this entry replaced. */
	u32 interruptibility, idt_limit;
	bool own_trap;

	struct planner planner;
};

struct guest_place step_place(const struct vcpu *vcpu);

/* Around an entry, with interrupts off. The second returns whether the exit is only the stepper's. */
void step_enter(struct stepper *stepper, struct vcpu *vcpu, const struct guest_place *place);
bool step_exit(struct stepper *stepper, struct vcpu *vcpu, bool entered);

/*
 * Between the two, after an exit. If that was the breakpoint of a plain plan, this stands for both
 * and returns true. If not, it changes nothing.
 */
bool step_on(struct stepper *stepper, struct vcpu *vcpu);

/* The first needs no lock, and leaves the units to the second. */
void step_emulated(struct stepper *stepper, const struct vcpu *vcpu);
void step_settle(struct stepper *stepper);

#endif
