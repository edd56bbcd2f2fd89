/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * KVM_SET_GUEST_DEBUG: user space's breakpoints and single steps. They take the place of the
 * guest's own, so the stepper and the emulator need not know whose they are.
 */
#ifndef VMM_CPU_GUEST_DEBUG_H
#define VMM_CPU_GUEST_DEBUG_H

#include <linux/bits.h>
#include <linux/kvm.h>
#include <asm/processor-flags.h>
#include <asm/trapnr.h>

#define GUEST_DEBUG_CONTROLS                                                      \
	(KVM_GUESTDBG_ENABLE | KVM_GUESTDBG_SINGLESTEP | KVM_GUESTDBG_USE_SW_BP | \
	 KVM_GUESTDBG_USE_HW_BP | KVM_GUESTDBG_BLOCKIRQ)

struct vcpu;

struct guest_debug {
	u32 control; /* KVM_GUESTDBG_*; 0 while there is none */
	bool stopped; /* user space has yet to hear of the stop */
	u8 vector;
	u64 conditions; /* as in DR6 */
};

int guest_debug_set(struct vcpu *vcpu, const struct kvm_guest_debug *request);

/* After RFLAGS has been replaced: puts the debugger's TF back. */
void guest_debug_arm_step(struct vcpu *vcpu);

/* Each returns whether the event is the debugger's, and then the guest must not have it. */
bool guest_debug_claims_exit(struct vcpu *vcpu);
bool guest_debug_claims_trap(struct vcpu *vcpu, u64 conditions);

/* For a vCPU that has stopped for the debugger: fills in KVM_EXIT_DEBUG, and returns EXIT_TO_USER. */
int guest_debug_report(struct vcpu *vcpu);

/* The bits of RFLAGS that are not the guest's. */
static inline u64 guest_debug_flags(const struct guest_debug *debugger)
{
	return debugger->control & KVM_GUESTDBG_SINGLESTEP ? X86_EFLAGS_TF : 0;
}

/* The exceptions that must exit, beyond ALWAYS_INTERCEPTED. */
static inline u32 guest_debug_exceptions(const struct guest_debug *debugger)
{
	return debugger->control & KVM_GUESTDBG_USE_SW_BP ? BIT(X86_TRAP_BP) : 0;
}

static inline bool guest_debug_blocks_interrupts(const struct guest_debug *debugger)
{
	return debugger->control & KVM_GUESTDBG_BLOCKIRQ;
}

#endif
