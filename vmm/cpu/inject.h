/* SPDX-License-Identifier: GPL-2.0-only */
/* Exceptions, NMIs and interrupts on their way into a guest. */
#ifndef VMM_CPU_INJECT_H
#define VMM_CPU_INJECT_H

#include "vmm/cpu/vcpu.h"

/* These return RESUME_GUEST. error is ignored for a vector that has none. */
int inject_exception(struct vcpu *vcpu, u8 vector, u32 error);
int inject_page_fault(struct vcpu *vcpu, u64 address, u32 error);
int inject_gp(struct vcpu *vcpu);

/* Raises #DB with these bits of DR6, or stops for the debugger. */
int inject_debug_trap(struct vcpu *vcpu, u64 conditions);

/* Passes on the exception that caused this exit. */
int inject_reflect(struct vcpu *vcpu);

/* From any thread. */
void inject_request_nmi(struct vcpu_vmx *vmx);

/* KVM_INTERRUPT, and whether it would be delivered at once. */
int inject_user_interrupt(struct vcpu *vcpu, u32 vector);
bool inject_ready_for_user(struct vcpu *vcpu);

/* The vector that the guest would take if it took interrupts, or -1. */
int inject_waiting_vector(struct vcpu *vcpu);
bool inject_would_wake(struct vcpu *vcpu);

/* Takes the next event that the guest can have, and asks for an exit when it can have the rest. */
void inject_choose(struct vcpu *vcpu);

/* In the section of an exit: the event is delivered, or stays for the next entry if the exit interrupted that. */
void inject_exit(struct vcpu *vcpu);

#endif
