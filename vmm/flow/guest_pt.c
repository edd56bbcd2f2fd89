// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flow/guest_pt.h"

#include "vmm/cpu/vcpu.h"

/* QEMU passes PT on only with these. No MTC or CYC packet is ever written, which decoders allow. */
#define MTC_FREQS 0x249U
#define CYC_THRESHS 0x1fffU

void guest_pt_init(struct vcpu *vcpu)
{
	struct guest_pt *pt = &vcpu->guest_pt;

	soft_init(&pt->soft, &vcpu->cpuid.pt, &vcpu->vm->memory.pinning);
	pt->soft.packets.stage = &pt->stage;
}

void guest_pt_describe(struct kvm_cpuid_entry2 *entry)
{
	u64 features = soft_caps.features | PT_HAS_MTC;

	entry->eax = entry->index ? MTC_FREQS << 16 | soft_caps.ranges : 1;
	entry->ebx =
		entry->index ? soft_caps.psb_freqs << 16 | CYC_THRESHS : lower_32_bits(features);
	entry->ecx = entry->index ? 0 : upper_32_bits(features);
	entry->edx = 0;
}

/* Delivery masks the entry, as for any performance interrupt. */
static void raise_pmi(struct vcpu *vcpu)
{
	u32 *lvt = &vcpu->apic.lvt[LVT_PERF];

	vcpu->guest_pt.pmi_status = true;
	if (*lvt & APIC_LVT_MASKED)
		return;
	if ((*lvt & APIC_MODE_MASK) == APIC_DM_NMI)
		inject_request_nmi(vcpu);
	else
		apic_request(&vcpu->apic, *lvt & APIC_VECTOR_MASK, false);
	*lvt |= APIC_LVT_MASKED;
}

/* Only the slots can be written, so a table that points anywhere else just sets the error bit. */
void guest_pt_flush(struct vcpu *vcpu)
{
	struct soft_unit *soft = &vcpu->guest_pt.soft;

	if (!vcpu->guest_pt.stage.size)
		return;
	down_read(&vcpu->vm->memory.lock);
	soft_flush_stage(soft);
	up_read(&vcpu->vm->memory.lock);
	if (soft->unit.take_pmi(&soft->unit))
		raise_pmi(vcpu);
}

bool guest_pt_has_msr(u32 msr)
{
	return rtit_is_msr(msr) || msr == PT_MSR_PMI_STATUS || msr == PT_MSR_PMI_RESET;
}

bool guest_pt_read(struct vcpu *vcpu, u32 msr, u64 *value)
{
	const struct guest_pt *pt = &vcpu->guest_pt;

	guest_pt_flush(vcpu);
	if (rtit_is_msr(msr))
		return rtit_read(&pt->soft.regs, &vcpu->cpuid.pt, msr, value);
	*value = msr == PT_MSR_PMI_STATUS && pt->pmi_status ? PT_PMI_TOPA : 0;
	return vcpu->cpuid.pt.present;
}

static bool write_rtit(struct vcpu *vcpu, u32 msr, u64 value, bool from_user)
{
	struct soft_unit *soft = &vcpu->guest_pt.soft;
	struct rtit_regs regs = soft->regs;

	if (from_user)
		regs.ctl &= ~PT_CTL_TRACE_EN;
	if (!rtit_write(&regs, &vcpu->cpuid.pt, msr, value))
		return from_user && !value;

	/* The last packets go where the old values say. */
	if (from_user || !(regs.ctl & PT_CTL_TRACE_EN))
		soft_leave(soft);
	guest_pt_flush(vcpu);
	regs.ctl = soft->regs.ctl;
	soft->regs.ctl &= ~PT_CTL_TRACE_EN;
	rtit_write(&soft->regs, &vcpu->cpuid.pt, msr, value);
	if (msr != PT_MSR_CTL)
		soft->regs.ctl = regs.ctl;
	return true;
}

bool guest_pt_write(struct vcpu *vcpu, u32 msr, u64 value, bool from_user)
{
	if (rtit_is_msr(msr))
		return write_rtit(vcpu, msr, value, from_user);
	if (!vcpu->cpuid.pt.present || msr != PT_MSR_PMI_RESET || (value & ~PT_PMI_TOPA))
		return false;
	if (value)
		vcpu->guest_pt.pmi_status = false;
	return true;
}
