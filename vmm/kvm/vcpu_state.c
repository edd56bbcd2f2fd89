// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/kvm/vcpu_state.h"

#include <linux/kvm_para.h>
#include <linux/slab.h>
#include <asm/debugreg.h>
#include <asm/fpu/api.h>
#include <asm/fpu/xstate.h>

#include "vmm/cpu/cr.h"
#include "vmm/session/devices.h"
#include "vmm/kvm/vcpu_events.h"
#include "vmm/cpu/vcpu.h"

#define REAL_MODE_LIMIT 0xffff
#define TYPE_DATA 3
#define TYPE_CODE 11
#define RESET_CS 0xf000
#define RESET_CS_BASE 0xffff0000
#define RESET_RIP 0xfff0

/* SDM, "Processor State After Reset". */
void state_init(struct vcpu *vcpu)
{
	const struct control_regs regs = { .cr0 = X86_CR0_CD | X86_CR0_NW | X86_CR0_ET };
	struct kvm_segment segment = { .limit = REAL_MODE_LIMIT, .present = 1 };
	bool boots = !vcpu->vm->has_apics || (vcpu->apic.base & MSR_IA32_APICBASE_BSP);

	for (enum segment_id id = SEG_ES; id <= SEG_TR; id++) {
		segment.s = id < SEG_LDTR;
		segment.type = segment.s ? TYPE_DATA : VMX_AR_TYPE_BUSY_32_TSS;
		if (id == SEG_CS || id == SEG_LDTR)
			segment.type = id == SEG_CS ? TYPE_CODE : VMX_AR_TYPE_LDT;
		segment_set(id, &segment);
	}
	vmwrite(GUEST_CS_SELECTOR, RESET_CS);
	vmwrite(GUEST_CS_BASE, RESET_CS_BASE);
	vmwrite(GUEST_GDTR_BASE, 0);
	vmwrite(GUEST_GDTR_LIMIT, REAL_MODE_LIMIT);
	vmwrite(GUEST_IDTR_BASE, 0);
	vmwrite(GUEST_IDTR_LIMIT, REAL_MODE_LIMIT);
	vmwrite(GUEST_PENDING_DBG_EXCEPTIONS, 0);
	cr_set(vcpu, &regs);

	memset(vcpu->gprs, 0, sizeof(vcpu->gprs));
	vcpu->gprs[RDX] = cpuid_eax(1);
	vcpu->rip = RESET_RIP;
	vcpu->rflags = X86_EFLAGS_FIXED;
	vcpu->interruptibility = 0;
	vcpu->cr2 = 0;
	vcpu->events.info = 0;
	WRITE_ONCE(vcpu->events.nmi, false);
	debug_reset(vcpu);
	guest_debug_arm_step(vcpu);
	apic_reset(&vcpu->apic);
	vcpu->mp_state = boots ? KVM_MP_STATE_RUNNABLE : KVM_MP_STATE_INIT_RECEIVED;
}

void state_power_on(struct vcpu *vcpu)
{
	vcpu->xcr0 = XFEATURE_MASK_FP;
	msr_power_on(vcpu);
	state_init(vcpu);
	if (vcpu->mp_state == KVM_MP_STATE_INIT_RECEIVED)
		vcpu->mp_state = KVM_MP_STATE_UNINITIALIZED;
}

void state_startup(struct vcpu *vcpu, u8 vector)
{
	if (vcpu->mp_state != KVM_MP_STATE_INIT_RECEIVED)
		return;
	vmwrite(GUEST_CS_SELECTOR, vector << 8);
	vmwrite(GUEST_CS_BASE, vector << 12);
	vcpu->rip = 0;
	vcpu->mp_state = KVM_MP_STATE_RUNNABLE;
}

/* struct kvm_regs starts with the registers in this order. */
static const u8 kvm_order[GPR_COUNT] = { RAX, RBX, RCX, RDX, RSI, RDI, RSP, RBP,
					 8,   9,   10,	11,  12,  13,  14,  15 };

static void get_regs(const struct vcpu *vcpu, struct kvm_regs *regs)
{
	for (unsigned int i = 0; i < GPR_COUNT; i++)
		((u64 *)regs)[i] = vcpu->gprs[kvm_order[i]];
	regs->rip = vcpu->rip;
	regs->rflags = vcpu->rflags & ~guest_debug_flags(&vcpu->guest_debug);
}

static void set_regs(struct vcpu *vcpu, const struct kvm_regs *regs)
{
	for (unsigned int i = 0; i < GPR_COUNT; i++)
		vcpu->gprs[kvm_order[i]] = ((const u64 *)regs)[i];
	/* An event, a shadow or an access in progress belongs to the old instruction. */
	if (regs->rip != vcpu->rip) {
		vcpu->events.info = 0;
		vcpu->interruptibility &= ~SHADOWS;
		vcpu->emulation.abandoned = true;
	}
	vcpu->rip = regs->rip;
	vcpu->rflags = regs->rflags | X86_EFLAGS_FIXED;
	guest_debug_arm_step(vcpu);
}

static struct kvm_segment *segment_in(struct kvm_sregs *sregs, enum segment_id id)
{
	struct kvm_segment *segments[] = { &sregs->es, &sregs->cs, &sregs->ss,	&sregs->ds,
					   &sregs->fs, &sregs->gs, &sregs->ldt, &sregs->tr };

	return segments[id];
}

static void get_sregs(const struct vcpu *vcpu, struct kvm_sregs *sregs)
{
	for (enum segment_id id = SEG_ES; id <= SEG_TR; id++)
		segment_get(id, segment_in(sregs, id));
	sregs->gdt.base = vmread(GUEST_GDTR_BASE);
	sregs->gdt.limit = vmread(GUEST_GDTR_LIMIT);
	sregs->idt.base = vmread(GUEST_IDTR_BASE);
	sregs->idt.limit = vmread(GUEST_IDTR_LIMIT);
	sregs->cr0 = guest_cr0();
	sregs->cr2 = vcpu->cr2;
	sregs->cr3 = vmread(GUEST_CR3);
	sregs->cr4 = guest_cr4();
	sregs->cr8 = apic_get_cr8(&vcpu->apic);
	sregs->efer = vcpu->efer;
	sregs->apic_base = vcpu->apic.base;
}

void state_get(const struct vcpu *vcpu, struct kvm_regs *regs, struct kvm_sregs *sregs)
{
	get_regs(vcpu, regs);
	get_sregs(vcpu, sregs);
}

/* Bad segments are left for the CPU to refuse at entry. */
static int set_sregs(struct vcpu *vcpu, struct kvm_sregs *sregs)
{
	const struct control_regs regs = { sregs->cr0, sregs->cr3, sregs->cr4, sregs->efer };

	if (!cr_set(vcpu, &regs) || !apic_set_base(&vcpu->apic, sregs->apic_base)) {
		pr_warn_ratelimited(
			"KVM_SET_SREGS refused: CR0 0x%llx CR3 0x%llx CR4 0x%llx EFER 0x%llx APIC base 0x%llx\n",
			regs.cr0, regs.cr3, regs.cr4, regs.efer, sregs->apic_base);
		return -EINVAL;
	}
	for (enum segment_id id = SEG_ES; id <= SEG_TR; id++)
		segment_set(id, segment_in(sregs, id));
	vmwrite(GUEST_GDTR_BASE, sregs->gdt.base);
	vmwrite(GUEST_GDTR_LIMIT, sregs->gdt.limit);
	vmwrite(GUEST_IDTR_BASE, sregs->idt.base);
	vmwrite(GUEST_IDTR_LIMIT, sregs->idt.limit);
	vcpu->cr2 = sregs->cr2;
	if (sregs->cr8 != apic_get_cr8(&vcpu->apic))
		apic_set_cr8(&vcpu->apic, sregs->cr8);
	return 0;
}

static void get_debugregs(const struct vcpu *vcpu, struct kvm_debugregs *regs)
{
	for (unsigned int i = 0; i < BREAKPOINTS; i++)
		regs->db[i] = debug_read(&vcpu->debug, i);
	regs->dr6 = debug_read(&vcpu->debug, DR_STATUS);
	regs->dr7 = debug_read(&vcpu->debug, DR_CONTROL);
}

static int set_debugregs(struct vcpu *vcpu, const struct kvm_debugregs *regs)
{
	if (regs->flags || upper_32_bits(regs->dr6 | regs->dr7))
		return -EINVAL;
	for (unsigned int i = 0; i < BREAKPOINTS; i++)
		debug_write(vcpu, i, regs->db[i]);
	debug_write(vcpu, DR_STATUS, regs->dr6);
	debug_write(vcpu, DR_CONTROL, regs->dr7);
	return 0;
}

static int set_xcrs(struct vcpu *vcpu, const struct kvm_xcrs *xcrs)
{
	if (xcrs->nr_xcrs != 1 || xcrs->flags || xcrs->xcrs[0].xcr ||
	    !cpuid_xcr0_valid(&vcpu->cpuid, xcrs->xcrs[0].value))
		return -EINVAL;
	vcpu->xcr0 = xcrs->xcrs[0].value;
	return 0;
}

static int set_mp_state(struct vcpu *vcpu, u32 state)
{
	if (state > KVM_MP_STATE_HALTED || (!vcpu->vm->has_apics && state != KVM_MP_STATE_RUNNABLE))
		return -EINVAL;
	vcpu->mp_state = state;
	return 0;
}

static void get_xsave(struct vcpu *vcpu, struct xregs_state *xsave)
{
	fpu_copy_guest_fpstate_to_uabi(&vcpu->fpu, xsave, sizeof(struct kvm_xsave),
				       cpuid_supported_xcr0(), 0);
}

static int set_xsave(struct vcpu *vcpu, const struct xregs_state *xsave)
{
	u32 no_pkru;

	return fpu_copy_uabi_to_guest_fpstate(&vcpu->fpu, xsave, cpuid_supported_xcr0(), &no_pkru);
}

static void fpu_from_fxsave(struct kvm_fpu *fpu, const struct fxregs_state *fxsave)
{
	memcpy(fpu->fpr, fxsave->st_space, sizeof(fpu->fpr));
	memcpy(fpu->xmm, fxsave->xmm_space, sizeof(fpu->xmm));
	fpu->fcw = fxsave->cwd;
	fpu->fsw = fxsave->swd;
	fpu->ftwx = fxsave->twd;
	fpu->last_opcode = fxsave->fop;
	fpu->last_ip = fxsave->rip;
	fpu->last_dp = fxsave->rdp;
}

static void fpu_to_fxsave(const struct kvm_fpu *fpu, struct fxregs_state *fxsave)
{
	memcpy(fxsave->st_space, fpu->fpr, sizeof(fpu->fpr));
	memcpy(fxsave->xmm_space, fpu->xmm, sizeof(fpu->xmm));
	fxsave->cwd = fpu->fcw;
	fxsave->swd = fpu->fsw;
	fxsave->twd = fpu->ftwx;
	fxsave->fop = fpu->last_opcode;
	fxsave->rip = fpu->last_ip;
	fxsave->rdp = fpu->last_dp;
}

/* As on KVM, MXCSR is left out. */
static int transfer_fpu(struct vcpu *vcpu, struct kvm_fpu *fpu, bool write)
{
	struct xregs_state *xsave = kzalloc(sizeof(struct kvm_xsave), GFP_KERNEL);
	int err = 0;

	if (!xsave)
		return -ENOMEM;
	get_xsave(vcpu, xsave);
	if (write) {
		fpu_to_fxsave(fpu, &xsave->i387);
		xsave->header.xfeatures |= XFEATURE_MASK_FPSSE;
		err = set_xsave(vcpu, xsave);
	} else {
		fpu_from_fxsave(fpu, &xsave->i387);
	}
	kfree(xsave);
	return err;
}

/* No machine check ever reaches a guest, so this only chooses what IA32_MCG_CAP says. */
static int set_up_machine_checks(struct vcpu *vcpu, u64 capabilities)
{
	u64 banks = capabilities & ~MACHINE_CHECK_FEATURES;

	if (!banks || banks > MACHINE_CHECK_BANKS)
		return -EINVAL;
	vcpu->msrs.mcg_cap = capabilities;
	return 0;
}

bool state_transfer_msr(struct vcpu *vcpu, struct kvm_msr_entry *entry, bool write)
{
	switch (entry->index) {
	case MSR_KVM_WALL_CLOCK:
	case MSR_KVM_SYSTEM_TIME:
		/* QEMU saves and restores these even where there is no paravirtual clock. */
		if (!write)
			entry->data = 0;
		return !entry->data;
	case MSR_IA32_TSC:
		if (write)
			vmwrite(TSC_OFFSET, vm_tsc_offset(vcpu->vm, entry->data));
		return write;
	case MSR_IA32_APICBASE:
		return write && apic_set_base(&vcpu->apic, entry->data);
	default:
		return false;
	}
}

union state_argument {
	struct kvm_regs regs;
	struct kvm_sregs sregs;
	struct kvm_debugregs debugregs;
	struct kvm_xcrs xcrs;
	struct kvm_mp_state mp;
	struct kvm_interrupt interrupt;
	struct kvm_lapic_state lapic;
	struct kvm_vapic_addr vapic;
	struct kvm_vcpu_events events;
	struct kvm_guest_debug debugger;
	struct kvm_fpu fpu;
	u64 mcg_cap;
	struct xregs_state xsave;
	u8 whole_xsave[sizeof(struct kvm_xsave)];
};

static int transfer(struct vcpu *vcpu, unsigned int command, union state_argument *arg)
{
	switch (command) {
	case KVM_GET_REGS:
		get_regs(vcpu, &arg->regs);
		return 0;
	case KVM_SET_REGS:
		set_regs(vcpu, &arg->regs);
		return 0;
	case KVM_GET_SREGS:
		get_sregs(vcpu, &arg->sregs);
		return 0;
	case KVM_SET_SREGS:
		return set_sregs(vcpu, &arg->sregs);
	case KVM_GET_DEBUGREGS:
		get_debugregs(vcpu, &arg->debugregs);
		return 0;
	case KVM_SET_DEBUGREGS:
		return set_debugregs(vcpu, &arg->debugregs);
	case KVM_GET_XCRS:
		arg->xcrs.nr_xcrs = 1;
		arg->xcrs.xcrs[0].value = vcpu->xcr0;
		return 0;
	case KVM_SET_XCRS:
		return set_xcrs(vcpu, &arg->xcrs);
	case KVM_GET_XSAVE:
		get_xsave(vcpu, &arg->xsave);
		return 0;
	case KVM_SET_XSAVE:
		return set_xsave(vcpu, &arg->xsave);
	case KVM_GET_FPU:
	case KVM_SET_FPU:
		return transfer_fpu(vcpu, &arg->fpu, command == KVM_SET_FPU);
	case KVM_GET_VCPU_EVENTS:
		vcpu_events_get(vcpu, &arg->events);
		return 0;
	case KVM_SET_VCPU_EVENTS:
		return vcpu_events_set(vcpu, &arg->events);
	case KVM_SET_GUEST_DEBUG:
		return guest_debug_set(vcpu, &arg->debugger);
	case KVM_X86_SETUP_MCE:
		return set_up_machine_checks(vcpu, arg->mcg_cap);
	case KVM_SET_VAPIC_ADDR:
		return arg->vapic.vapic_addr ? -EINVAL : 0; /* it can only be turned off */
	case KVM_GET_MP_STATE:
		arg->mp.mp_state = vcpu->mp_state;
		return 0;
	case KVM_SET_MP_STATE:
		return set_mp_state(vcpu, arg->mp.mp_state);
	case KVM_GET_LAPIC:
		apic_get_state(&vcpu->apic, &arg->lapic);
		return vcpu->vm->has_apics ? 0 : -EINVAL;
	case KVM_SET_LAPIC:
		if (!vcpu->vm->has_apics)
			return -EINVAL;
		apic_set_state(&vcpu->apic, &arg->lapic);
		return 0;
	case KVM_INTERRUPT:
		return inject_user_interrupt(vcpu, arg->interrupt.irq);
	default:
		return -ENOTTY;
	}
}

int state_ioctl(struct vcpu *vcpu, unsigned int command, void __user *user)
{
	union state_argument *arg;
	int err;

	if (_IOC_SIZE(command) > sizeof(*arg))
		return -ENOTTY;
	arg = kzalloc(sizeof(*arg), GFP_KERNEL);
	if (!arg)
		return -ENOMEM;

	err = argument_in(arg, command, user);
	if (!err)
		err = transfer(vcpu, command, arg);
	if (!err)
		err = argument_out(user, command, arg);
	kfree(arg);
	return err;
}
