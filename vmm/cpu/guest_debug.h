/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * KVM_SET_GUEST_DEBUG: user space's breakpoints and single steps. They take the place of the
 * guest's own, so the stepper and the emulator need not know whose they are.
 */
#ifndef VMM_CPU_GUEST_DEBUG_H
#define VMM_CPU_GUEST_DEBUG_H

#include <linux/kvm.h>

#include "vmm/vmx/vcpu_vmx.h"

#define GUEST_DEBUG_CONTROLS                                                      \
	(KVM_GUESTDBG_ENABLE | KVM_GUESTDBG_SINGLESTEP | KVM_GUESTDBG_USE_SW_BP | \
	 KVM_GUESTDBG_USE_HW_BP | KVM_GUESTDBG_BLOCKIRQ)

struct guest_debug {
	u32 control; /* KVM_GUESTDBG_*; 0 while there is none */
	bool stopped; /* user space has yet to hear of the stop */
	u8 vector;
	u64 conditions; /* as in DR6 */
};

int guest_debug_set(struct guest_debug *debugger, struct vcpu_vmx *vmx,
		    const struct kvm_guest_debug *request);

/* After RFLAGS has been replaced: puts the debugger's TF back. */
void guest_debug_arm_step(const struct guest_debug *debugger, struct guest_regs *regs);

/* Each returns whether the event is the debugger's, and then the guest must not have it. */
bool guest_debug_claims_exit(struct guest_debug *debugger, struct vcpu_vmx *vmx);
bool guest_debug_claims_trap(struct guest_debug *debugger, struct vcpu_vmx *vmx, u64 conditions);

/* For a vCPU that has stopped for the debugger: fills in KVM_EXIT_DEBUG. */
void guest_debug_report(struct guest_debug *debugger, struct vcpu_vmx *vmx, struct kvm_run *run);

/* The bits of RFLAGS that are not the guest's. */
static inline u64 guest_debug_flags(const struct guest_debug *debugger)
{
	return debugger->control & KVM_GUESTDBG_SINGLESTEP ? X86_EFLAGS_TF : 0;
}

static inline bool guest_debug_blocks_interrupts(const struct guest_debug *debugger)
{
	return debugger->control & KVM_GUESTDBG_BLOCKIRQ;
}

#endif
