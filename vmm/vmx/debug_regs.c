// SPDX-License-Identifier: GPL-2.0-only
/* VMX switches only DR7. An exit clears that, which also turns off the host's breakpoints. */
#include "vmm/vmx/debug_regs.h"

#include <linux/sched.h>
#include <asm/debugreg.h>
#include <asm/trapnr.h>

#include "vmm/cpu/cr.h"
#include "vmm/cpu/vcpu.h"

#define DR6_DETECTED BIT(13)
#define DR6_CONDITIONS (DR_TRAP_BITS | DR6_DETECTED | DR_STEP | DR_SWITCH)
#define DR7_ONES 0x400UL
#define DR7_DETECT BIT(13)
#define DR7_WRITABLE 0xffff23ffUL

static void set_dr7(struct debug_regs *debug, u64 value)
{
	debug->dr7 = (value & DR7_WRITABLE) | DR7_ONES;
	vmwrite(GUEST_DR7, debug->dr7);
}

void debug_lend(struct vcpu *vcpu, const struct kvm_guest_debug_arch *debugger)
{
	struct debug_regs *debug = &vcpu->debug;

	if (!debug->lent) {
		memcpy(debug->own_address, debug->address, sizeof(debug->address));
		debug->own_dr7 = debug->dr7;
	}
	debug->lent = debugger;
	debug->direct = false;
	memcpy(debug->address, debugger ? debugger->debugreg : debug->own_address,
	       sizeof(debug->address));
	set_dr7(debug, debugger ? debugger->debugreg[DR_CONTROL] & ~DR7_DETECT : debug->own_dr7);
}

u64 debug_read(const struct debug_regs *debug, unsigned int number)
{
	if (number < BREAKPOINTS)
		return (debug->lent ? debug->own_address : debug->address)[number];
	if (number == DR_STATUS)
		return debug->dr6;
	return debug->lent ? debug->own_dr7 : debug->dr7;
}

bool debug_write(struct vcpu *vcpu, unsigned int number, u64 value)
{
	struct debug_regs *debug = &vcpu->debug;

	if (number < BREAKPOINTS) {
		(debug->lent ? debug->own_address : debug->address)[number] = value;
	} else if (upper_32_bits(value)) {
		return false;
	} else if (number == DR_STATUS) {
		debug->dr6 = (value & DR6_CONDITIONS) | DR6_RESERVED;
	} else if (debug->lent) {
		debug->own_dr7 = (value & DR7_WRITABLE) | DR7_ONES;
	} else {
		set_dr7(debug, value);
	}
	return true;
}

void debug_reset(struct vcpu *vcpu)
{
	vcpu->debug.direct = false;
	for (unsigned int i = 0; i < BREAKPOINTS; i++)
		debug_write(vcpu, i, 0);
	debug_write(vcpu, DR_STATUS, 0);
	debug_write(vcpu, DR_CONTROL, 0);
}

int debug_raise(struct vcpu *vcpu, u64 conditions)
{
	if (guest_debug_claims_trap(vcpu, conditions))
		return RESUME_GUEST;
	debug_write(vcpu, DR_STATUS, (vcpu->debug.dr6 & ~DR_TRAP_BITS) | lower_32_bits(conditions));
	debug_write(vcpu, DR_CONTROL, debug_read(&vcpu->debug, DR_CONTROL) & ~DR7_DETECT);
	return inject_exception(vcpu, X86_TRAP_DB, 0);
}

static void log_high_half(struct vcpu *vcpu, unsigned int number, u64 value)
{
	if (upper_32_bits(value))
		vcpu_log(vcpu, DR_HIGH, number, upper_32_bits(value));
}

/* This exit comes before the instruction's own checks. */
int debug_exit(struct vcpu *vcpu)
{
	u64 qualification = vcpu->exit.qualification;
	unsigned int number = qualification & DEBUG_REG_ACCESS_NUM;
	u64 *gpr = &vcpu->gprs[DEBUG_REG_ACCESS_REG(qualification)];
	u64 mask = mode_mask(guest_mode(vcpu));

	if (!(vcpu->intercepts & PTV_INTERCEPT_DR) && !vcpu->tracer.engaged && !vcpu->debug.lent) {
		vcpu->debug.direct = true;
		return RESUME_GUEST;
	}

	if (number == 4 || number == 5) {
		if (guest_cr4() & X86_CR4_DE)
			return inject_exception(vcpu, X86_TRAP_UD, 0);
		number += 2;
	}
	if (guest_cpl())
		return inject_gp(vcpu);
	if (debug_read(&vcpu->debug, DR_CONTROL) & DR7_DETECT)
		return debug_raise(vcpu, DR6_DETECTED);

	if (qualification & TYPE_MOV_FROM_DR) {
		*gpr = debug_read(&vcpu->debug, number) & mask;
		vcpu_log(vcpu, DR_READ, number, lower_32_bits(*gpr));
	} else {
		vcpu_log(vcpu, DR_WRITE, number, lower_32_bits(*gpr));
	}
	log_high_half(vcpu, number, *gpr & mask);
	if (!(qualification & TYPE_MOV_FROM_DR) && !debug_write(vcpu, number, *gpr & mask))
		return inject_gp(vcpu);
	return vcpu_skip(vcpu);
}

void debug_enter(struct vcpu *vcpu)
{
	const struct debug_regs *debug = &vcpu->debug;

	if (hw_breakpoint_active())
		set_debugreg(DR7_ONES, DR_CONTROL);
	if (!debug->direct && !(debug->dr7 & DR7_ANY_ENABLED))
		return;

	for (unsigned int i = 0; i < BREAKPOINTS; i++)
		native_set_debugreg(i, debug->address[i]);
	if (debug->direct) {
		native_set_debugreg(DR_STATUS, debug->dr6);
		vmcs_set_primary(&vcpu->controls, CPU_BASED_MOV_DR_EXITING, false);
	}
}

void debug_leave(struct vcpu *vcpu)
{
	struct debug_regs *debug = &vcpu->debug;

	if (debug->direct) {
		for (unsigned int i = 0; i < BREAKPOINTS; i++)
			debug->address[i] = native_get_debugreg(i);
		debug->dr6 = native_get_debugreg(DR_STATUS);
		debug->dr7 = vmread(GUEST_DR7);
		debug->direct = false;
		native_set_debugreg(DR_STATUS, DR6_RESERVED);
		vmcs_set_primary(&vcpu->controls, CPU_BASED_MOV_DR_EXITING, true);
	}
	if (hw_breakpoint_active())
		hw_breakpoint_restore();
}
