/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stepper stops a guest at its branches, and tells software PT units what it executed.
 * Whatever it changes for an entry it changes back at the exit, so no other code sees it.
 */
#ifndef VMM_FLOW_STEP_H
#define VMM_FLOW_STEP_H

#include "vmm/flow/irq_throttle.h"
#include "vmm/flow/plan.h"

struct stepper {
	struct irq_throttle *throttle; /* the tracer's */
	struct step_orders orders;
	struct plan plan;
	struct guest_place place; /* of the last entry or exit */

	bool timed; /* some unit writes TSC packets */

	/* The next instruction, if the last plan had decoded it. */
	struct flow_insn upcoming;
	bool knows_upcoming;

	/* An exit handler has completed that one, and the units have yet to be told. */
	bool emulated;
	struct guest_place after_emulation;

	/* What this entry replaced. */
	u32 interruptibility, idt_limit;
	bool own_trap;

	struct planner planner;
};

struct guest_place step_place(struct vcpu_vmx *vmx);

/* Around an entry, in a section. step_exit() returns whether only the stepper caused it. */
void step_enter(struct stepper *stepper, struct vcpu_vmx *vmx, const struct guest_place *place);
bool step_exit(struct stepper *stepper, struct vcpu_vmx *vmx, bool entered);

/*
 * The short way from one entry to the next. If the exit was the stepper's own breakpoint and the plan
 * was plain, it does the work of step_exit() and of the next step_enter(), and returns true.
 * Otherwise it changes nothing.
 */
bool step_on(struct stepper *stepper, struct vcpu_vmx *vmx);

/* Notes that an exit handler has completed an instruction. It needs no lock. */
void step_emulated(struct stepper *stepper, struct vcpu_vmx *vmx);

/* Tells the units of that instruction, with the stream's lock held. */
void step_settle(struct stepper *stepper, struct vcpu_vmx *vmx);

#endif
