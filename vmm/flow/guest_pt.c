// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flow/guest_pt.h"

void guest_pt_init(struct guest_pt *pt, struct lapic *apic, struct guest_memory *memory)
{
	pt->apic = apic;
	pt->memory = memory;
	pt->caps = &apic->cpuid->pt;
	soft_init(&pt->soft, pt->caps, &memory->pinning);
	pt->soft.packets.stage = &pt->stage;
}

/* Only the slots can be written, so a table that points anywhere else just sets the error bit. */
void guest_pt_flush(struct guest_pt *pt)
{
	struct soft_unit *soft = &pt->soft;

	if (!pt->stage.size)
		return;
	down_read(&pt->memory->lock);
	soft_flush_stage(soft);
	up_read(&pt->memory->lock);
	if (soft->unit.take_pmi(&soft->unit)) {
		pt->pmi_status = true;
		apic_raise_pmi(pt->apic);
	}
}

bool guest_pt_has_msr(u32 msr)
{
	return rtit_is_msr(msr) || msr == PT_MSR_PMI_STATUS || msr == PT_MSR_PMI_RESET;
}

bool guest_pt_read(struct guest_pt *pt, u32 msr, u64 *value)
{
	guest_pt_flush(pt);
	if (rtit_is_msr(msr))
		return rtit_read(&pt->soft.regs, pt->caps, msr, value);
	*value = msr == PT_MSR_PMI_STATUS && pt->pmi_status ? PT_PMI_TOPA : 0;
	return pt->caps->present;
}

static bool write_rtit(struct guest_pt *pt, u32 msr, u64 value, bool from_user)
{
	struct soft_unit *soft = &pt->soft;
	struct rtit_regs regs = soft->regs;

	if (from_user)
		regs.ctl &= ~PT_CTL_TRACE_EN;
	if (!rtit_write(&regs, pt->caps, msr, value))
		return from_user && !value;

	/* The last packets go where the old values say. */
	if (from_user || !(regs.ctl & PT_CTL_TRACE_EN))
		soft_leave(soft);
	guest_pt_flush(pt);
	regs.ctl = soft->regs.ctl;
	soft->regs.ctl &= ~PT_CTL_TRACE_EN;
	rtit_write(&soft->regs, pt->caps, msr, value);
	if (msr != PT_MSR_CTL)
		soft->regs.ctl = regs.ctl;
	return true;
}

bool guest_pt_write(struct guest_pt *pt, u32 msr, u64 value, bool from_user)
{
	if (rtit_is_msr(msr))
		return write_rtit(pt, msr, value, from_user);
	if (!pt->caps->present || msr != PT_MSR_PMI_RESET || (value & ~PT_PMI_TOPA))
		return false;
	if (value)
		pt->pmi_status = false;
	return true;
}
