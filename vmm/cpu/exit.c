// SPDX-License-Identifier: GPL-2.0-only
/* Sends each exit to its handler, and handles those that need no file of their own. */
#include <linux/kvm_para.h>
#include <asm/debugreg.h>
#include <asm/trapnr.h>

#include "vmm/cpu/cr.h"
#include "vmm/cpu/io.h"
#include "vmm/cpu/vcpu.h"

static __always_inline void move_on(struct vcpu *vcpu, u64 rip)
{
	vcpu->rip = rip;
	vcpu->rflags &= ~X86_EFLAGS_RF;
	vcpu->interruptibility &= ~SHADOWS;
}

int vcpu_skip_bytes(struct vcpu *vcpu, unsigned int length)
{
	u64 rip = vcpu->rip + length;

	if (upper_32_bits(rip) && guest_mode(vcpu) != MODE_64)
		rip = lower_32_bits(rip);
	move_on(vcpu, rip);

	if (vcpu->tracer.stepped)
		step_emulated(vcpu->tracer.stepper, vcpu);
	if (vcpu->rflags & X86_EFLAGS_TF)
		return debug_raise(vcpu, DR_STEP);
	return RESUME_GUEST;
}

/* Most skips need no call, and so no register saved. */
int vcpu_skip(struct vcpu *vcpu)
{
	unsigned int length = vmread(VM_EXIT_INSTRUCTION_LEN);
	u64 rip = vcpu->rip + length;

	if (upper_32_bits(rip ^ vcpu->rip) || vcpu->tracer.stepped ||
	    (vcpu->rflags & X86_EFLAGS_TF))
		return vcpu_skip_bytes(vcpu, length);
	move_on(vcpu, rip);
	return RESUME_GUEST;
}

/* Ends KVM_RUN with KVM_EXIT_INTERNAL_ERROR: the guest did something that ptvisor lacks. */
static int give_up(struct vcpu *vcpu, u32 suberror)
{
	struct kvm_run *run = vcpu->run;

	run->exit_reason = KVM_EXIT_INTERNAL_ERROR;
	run->internal.suberror = suberror;
	run->internal.ndata = 2;
	run->internal.data[0] = vcpu->exit.reason;
	run->internal.data[1] = vcpu->exit.qualification;
	return EXIT_TO_USER;
}

static int exit_exception(struct vcpu *vcpu)
{
	u32 info = vcpu->exit.intr_info;

	/* The host has had its NMI or machine check already. */
	if (event_type(info) == INTR_TYPE_NMI_INTR) {
		vcpu_log(vcpu, NMI);
		return RESUME_GUEST;
	}
	if ((info & INTR_INFO_VECTOR_MASK) == X86_TRAP_MC || guest_debug_claims_exit(vcpu))
		return RESUME_GUEST;
	return inject_reflect(vcpu);
}

static int exit_interrupt_window(struct vcpu *vcpu)
{
	vcpu_log(vcpu, PEND_INTR, max(inject_waiting_vector(vcpu), 0));
	return RESUME_GUEST;
}

static int exit_triple_fault(struct vcpu *vcpu)
{
	vcpu->events.info = 0;
	vcpu->run->exit_reason = KVM_EXIT_SHUTDOWN;
	return EXIT_TO_USER;
}

static int exit_hlt(struct vcpu *vcpu)
{
	vcpu_log(vcpu, HLT);
	irq_throttle_reset(&vcpu->tracer.throttle);
	vcpu_skip(vcpu);
	if (vcpu->vm->has_apics) {
		vcpu->mp_state = KVM_MP_STATE_HALTED;
		return RESUME_GUEST;
	}
	vcpu->run->exit_reason = KVM_EXIT_HLT;
	return EXIT_TO_USER;
}

/* There are no hypercalls. The answers are KVM's for an unknown one. */
static int exit_vmcall(struct vcpu *vcpu)
{
	s64 result = guest_cpl() ? -KVM_EPERM : -KVM_ENOSYS;

	vcpu_log(vcpu, VMMCALL, lower_32_bits(vcpu->gprs[RAX]));
	vcpu->gprs[RAX] = result & mode_mask(guest_mode(vcpu));
	return vcpu_skip(vcpu);
}

static int exit_xsetbv(struct vcpu *vcpu)
{
	if (guest_cpl() || lower_32_bits(vcpu->gprs[RCX]) ||
	    !cpuid_xcr0_valid(&vcpu->cpuid, vcpu_edx_eax(vcpu)))
		return inject_gp(vcpu);
	vcpu->xcr0 = vcpu_edx_eax(vcpu);
	return vcpu_skip(vcpu);
}

/* These exit only while code is captured. Flushing more than was asked for is allowed. */
static int exit_invalidate(struct vcpu *vcpu)
{
	cr_flush_tlb(vcpu);
	return vcpu_skip(vcpu);
}

static int exit_ept_violation(struct vcpu *vcpu)
{
	struct guest_memory *memory = &vcpu->vm->memory;
	u64 qualification = vcpu->exit.qualification;
	u64 address = vmread(GUEST_PHYSICAL_ADDRESS);
	int err = -ENXIO;

	vcpu_log(vcpu, TDP_FAULT, lower_32_bits(qualification), LOG_64(address));
	if (!apic_has_address(&vcpu->apic, address)) {
		down_read(&memory->lock);
		err = memory_fill(memory, address, qualification & EPT_VIOLATION_ACC_WRITE);
		up_read(&memory->lock);
	}
	if (err != -ENXIO)
		return err ? err : RESUME_GUEST;

	/* Devices can be operands. They cannot hold a stack for events, page tables or code. */
	if (vcpu->events.info)
		return give_up(vcpu, KVM_INTERNAL_ERROR_DELIVERY_EV);
	return emulate_instruction(vcpu);
}

int exit_handle(struct vcpu *vcpu)
{
	switch (vcpu->exit.reason) {
	case EXIT_REASON_EXCEPTION_NMI:
		return exit_exception(vcpu);
	case EXIT_REASON_INTERRUPT_WINDOW:
		return exit_interrupt_window(vcpu);
	case EXIT_REASON_TRIPLE_FAULT:
		return exit_triple_fault(vcpu);
	case EXIT_REASON_CPUID:
		return cpuid_exit(vcpu);
	case EXIT_REASON_HLT:
		return exit_hlt(vcpu);
	case EXIT_REASON_VMCALL:
		return exit_vmcall(vcpu);
	case EXIT_REASON_CR_ACCESS:
		return cr_exit(vcpu);
	case EXIT_REASON_DR_ACCESS:
		return debug_exit(vcpu);
	case EXIT_REASON_IO_INSTRUCTION:
		if (vcpu->exit.qualification & IO_QUALIFICATION_STRING)
			return emulate_instruction(vcpu);
		return io_exit(vcpu);
	case EXIT_REASON_MSR_READ:
		return msr_read_exit(vcpu);
	case EXIT_REASON_MSR_WRITE:
		return msr_write_exit(vcpu);
	case EXIT_REASON_EPT_VIOLATION:
		return exit_ept_violation(vcpu);
	case EXIT_REASON_INVLPG:
	case EXIT_REASON_INVPCID:
		return exit_invalidate(vcpu);
	case EXIT_REASON_XSETBV:
		return exit_xsetbv(vcpu);
	case EXIT_REASON_NMI_WINDOW:
	case EXIT_REASON_PREEMPTION_TIMER:
		return RESUME_GUEST;
	case EXIT_REASON_INVD:
	case EXIT_REASON_WBINVD:
		return vcpu_skip(vcpu); /* No device of a guest bypasses the caches. */
	case EXIT_REASON_RDPMC:
		return inject_gp(vcpu);
	case EXIT_REASON_MONITOR_INSTRUCTION:
	case EXIT_REASON_MWAIT_INSTRUCTION:
	case EXIT_REASON_VMCLEAR ... EXIT_REASON_VMON:
	case EXIT_REASON_INVEPT:
	case EXIT_REASON_INVVPID:
		return inject_exception(vcpu, X86_TRAP_UD, 0);
	default:
		return give_up(vcpu, KVM_INTERNAL_ERROR_UNEXPECTED_EXIT_REASON);
	}
}
