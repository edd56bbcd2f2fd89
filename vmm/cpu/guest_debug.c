// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/cpu/guest_debug.h"

#include <linux/sched.h>
#include <asm/debugreg.h>

#include "vmm/cpu/vcpu.h"

void guest_debug_arm_step(struct vcpu *vcpu)
{
	if (!guest_debug_flags(&vcpu->guest_debug))
		return;
	vcpu->rflags |= X86_EFLAGS_TF;
	/* In a shadow a trap is pending at entry. Only that of MOV SS lets an instruction run first. */
	if (vcpu->interruptibility & SHADOWS)
		vcpu->interruptibility =
			(vcpu->interruptibility & ~SHADOWS) | GUEST_INTR_STATE_MOV_SS;
}

int guest_debug_set(struct vcpu *vcpu, const struct kvm_guest_debug *request)
{
	struct guest_debug *debugger = &vcpu->guest_debug;
	u32 control = request->control & KVM_GUESTDBG_ENABLE ? request->control : 0;

	if (request->control & ~GUEST_DEBUG_CONTROLS)
		return -EINVAL;
	if (guest_debug_flags(debugger)) {
		vcpu->rflags &= ~X86_EFLAGS_TF;
		inject_set_pending_step(false);
	}
	*debugger = (struct guest_debug){ .control = control };
	debug_lend(vcpu, control & KVM_GUESTDBG_USE_HW_BP ? &request->arch : NULL);
	guest_debug_arm_step(vcpu);
	vmcs_apply_intercepts(vcpu);
	return 0;
}

/* The stop is reported later, since the instruction may still have an access for user space. */
static bool stop(struct vcpu *vcpu, u8 vector, u64 conditions)
{
	struct guest_debug *debugger = &vcpu->guest_debug;

	debugger->stopped = true;
	debugger->vector = vector;
	debugger->conditions = conditions;
	inject_set_pending_step(false); /* an injected #DB would have dropped it */
	guest_debug_arm_step(vcpu);
	return true;
}

bool guest_debug_claims_trap(struct vcpu *vcpu, u64 conditions)
{
	u64 own = guest_debug_flags(&vcpu->guest_debug) ? DR_STEP : 0;

	for (unsigned int slot = 0; vcpu->debug.lent && slot < BREAKPOINTS; slot++)
		if (vcpu->debug.dr7 & DR7_ENABLE_BITS(slot))
			own |= BIT(slot);
	return (conditions & own) && stop(vcpu, X86_TRAP_DB, conditions & own);
}

bool guest_debug_claims_exit(struct vcpu *vcpu)
{
	u8 vector = vcpu->exit.intr_info & INTR_INFO_VECTOR_MASK;

	if (vector == X86_TRAP_BP)
		return guest_debug_exceptions(&vcpu->guest_debug) && stop(vcpu, vector, 0);
	return vector == X86_TRAP_DB && guest_debug_claims_trap(vcpu, vcpu->exit.qualification);
}

int guest_debug_report(struct vcpu *vcpu)
{
	struct guest_debug *debugger = &vcpu->guest_debug;

	debugger->stopped = false;
	vcpu->run->exit_reason = KVM_EXIT_DEBUG;
	vcpu->run->debug.arch = (struct kvm_debug_exit_arch){
		.exception = debugger->vector,
		.pc = linear_address(SEG_CS, vcpu->rip, guest_mode(vcpu)),
		.dr6 = debugger->conditions | DR6_RESERVED,
		.dr7 = vcpu->debug.dr7,
	};
	return EXIT_TO_USER;
}
