// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/debugger.h"

#include <linux/sched.h>
#include <asm/debugreg.h>

#include "vmm/vcpu.h"

void debugger_arm_step(struct vcpu *vcpu)
{
	if (!debugger_flags(&vcpu->debugger))
		return;
	vcpu->rflags |= X86_EFLAGS_TF;
	/* In a shadow a trap is pending at entry. Only that of MOV SS lets an instruction run first. */
	if (vcpu->blocking & SHADOWS)
		vcpu->blocking = (vcpu->blocking & ~SHADOWS) | GUEST_INTR_STATE_MOV_SS;
}

int debugger_set(struct vcpu *vcpu, const struct kvm_guest_debug *request)
{
	struct debugger *debugger = &vcpu->debugger;
	u32 control = request->control & KVM_GUESTDBG_ENABLE ? request->control : 0;

	if (request->control & ~DEBUGGER_CONTROLS)
		return -EINVAL;
	if (debugger_flags(debugger)) {
		vcpu->rflags &= ~X86_EFLAGS_TF;
		inject_set_pending_step(false);
	}
	*debugger = (struct debugger){ .control = control };
	debug_lend(vcpu, control & KVM_GUESTDBG_USE_HW_BP ? &request->arch : NULL);
	debugger_arm_step(vcpu);
	vmcs_apply_intercepts(vcpu);
	return 0;
}

/* The stop is reported later, since the instruction may still have an access for user space. */
static bool stop(struct vcpu *vcpu, u8 vector, u64 conditions)
{
	struct debugger *debugger = &vcpu->debugger;

	debugger->stopped = true;
	debugger->vector = vector;
	debugger->conditions = conditions;
	inject_set_pending_step(false); /* an injected #DB would have dropped it */
	debugger_arm_step(vcpu);
	return true;
}

bool debugger_claims_trap(struct vcpu *vcpu, u64 conditions)
{
	u64 own = debugger_flags(&vcpu->debugger) ? DR_STEP : 0;

	for (unsigned int slot = 0; vcpu->debug.lent && slot < BREAKPOINTS; slot++)
		if (vcpu->debug.dr7 & DR7_ENABLE_BITS(slot))
			own |= BIT(slot);
	return (conditions & own) && stop(vcpu, X86_TRAP_DB, conditions & own);
}

bool debugger_claims_exit(struct vcpu *vcpu)
{
	u8 vector = vcpu->exit.interruption & INTR_INFO_VECTOR_MASK;

	if (vector == X86_TRAP_BP)
		return debugger_exceptions(&vcpu->debugger) && stop(vcpu, vector, 0);
	return vector == X86_TRAP_DB && debugger_claims_trap(vcpu, vcpu->exit.qualification);
}

int debugger_report(struct vcpu *vcpu)
{
	struct debugger *debugger = &vcpu->debugger;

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
