/* SPDX-License-Identifier: GPL-2.0-only */
/* Exceptions, NMIs and interrupts on their way into a guest. */
#ifndef VMM_CPU_INJECT_H
#define VMM_CPU_INJECT_H

#include "vmm/vmx/vmx.h"

struct vcpu;

/* The part of an interruption-information field that says which event it is. */
#define EVENT_IDENTITY (INTR_INFO_VALID_MASK | INTR_INFO_INTR_TYPE_MASK | INTR_INFO_VECTOR_MASK)

/* The instruction after STI or MOV SS takes no interrupt first. */
#define SHADOWS (GUEST_INTR_STATE_STI | GUEST_INTR_STATE_MOV_SS)

/* The controls that ask for an exit when the guest can take an event. */
#define WINDOWS (CPU_BASED_INTR_WINDOW_EXITING | CPU_BASED_NMI_WINDOW_EXITING)

struct vcpu_events {
	/* The event that the next entry delivers, as the VMCS wants it; info is 0 for none. */
	u32 info, error, length;
	bool shutdown; /* a fault hit the delivery of a double fault */

	bool nmi; /* for any thread */
	bool user_pending, user_wants_window; /* KVM_INTERRUPT, and the wish to call it */
	u8 user_vector;
};

static inline u32 event_type(u32 info)
{
	return info & INTR_INFO_INTR_TYPE_MASK;
}

/* INT n, INT1, INT3 or INTO: its delivery is what completes the instruction. */
static inline bool event_is_instruction(u32 info)
{
	return event_type(info) >= INTR_TYPE_SOFT_INTR;
}

/* These return RESUME_GUEST. error is ignored for a vector that has none. */
int inject_exception(struct vcpu *vcpu, u8 vector, u32 error);
int inject_page_fault(struct vcpu *vcpu, u64 address, u32 error);
int inject_gp(struct vcpu *vcpu);

/* Passes on the exception that caused this exit. */
int inject_reflect(struct vcpu *vcpu);

/* From any thread. */
void inject_request_nmi(struct vcpu *vcpu);

/* KVM_INTERRUPT, and whether it would be delivered at once. */
int inject_user_interrupt(struct vcpu *vcpu, u32 vector);
bool inject_ready_for_user(struct vcpu *vcpu);

/* The vector that the guest would take if it took interrupts, or -1. */
int inject_waiting_vector(struct vcpu *vcpu);
bool inject_would_wake(struct vcpu *vcpu);

/* Takes the next event that the guest can have, and asks for an exit when it can have the rest. */
void inject_choose(struct vcpu *vcpu);

/* Whether the CPU owes the guest a single-step trap. */
void inject_set_pending_step(bool pending);

/* Around each entry: hand the event to the CPU, and take it back if an exit cut it short. */
void inject_enter(struct vcpu *vcpu);
void inject_exit(struct vcpu *vcpu);

#endif
