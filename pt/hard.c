// SPDX-License-Identifier: GPL-2.0-only
#include "pt/hard.h"

static struct hard_unit *to_hard(struct pt_unit *unit)
{
	return container_of(unit, struct hard_unit, unit);
}

static u64 hard_read(struct pt_unit *unit, enum pt_msr msr)
{
	u64 value = 0;

	rtit_read(&to_hard(unit)->regs, to_hard(unit)->caps, msr, &value);
	return value;
}

/* The rules keep any value that would fault away from the CPU. */
static bool hard_write(struct pt_unit *unit, enum pt_msr msr, u64 value)
{
	return rtit_write(&to_hard(unit)->regs, to_hard(unit)->caps, msr, value);
}

static bool hard_take_pmi(struct pt_unit *unit)
{
	bool raised = to_hard(unit)->pmi;

	to_hard(unit)->pmi = false;
	return raised;
}

void hard_init(struct hard_unit *hard, const struct rtit_caps *caps)
{
	*hard = (struct hard_unit){
		.unit = { .read = hard_read, .write = hard_write, .take_pmi = hard_take_pmi },
		.caps = caps,
	};
}

static void exchange(struct hard_cpu *cpu, u32 msr, u64 *old, u64 value)
{
	*old = cpu->read(cpu, msr);
	cpu->write(cpu, msr, value);
}

/* Touches only the filter registers that ctl uses, so never one that the CPU lacks. */
static void exchange_all(struct hard_cpu *cpu, u64 ctl, struct rtit_regs *old,
			 const struct rtit_regs *new)
{
	exchange(cpu, PT_MSR_STATUS, &old->status, new->status);
	exchange(cpu, PT_MSR_OUTPUT_BASE, &old->output_base, new->output_base);
	exchange(cpu, PT_MSR_OUTPUT_MASK_PTRS, &old->output_ptrs, new->output_ptrs);
	if (ctl & PT_CTL_CR3_FILTER)
		exchange(cpu, PT_MSR_CR3_MATCH, &old->cr3_match, new->cr3_match);
	for (unsigned int i = 0; i < 2 * PT_MAX_RANGES; i++)
		if (PT_CTL_FIELD(ctl, PT_CTL_ADDR_CFG_SHIFT(i / 2)))
			exchange(cpu, PT_MSR_ADDR_FIRST + i, &old->addr[i], new->addr[i]);
}

static bool acknowledge_pmi(struct hard_cpu *cpu)
{
	if (!(cpu->read(cpu, PT_MSR_PMI_STATUS) & PT_PMI_TOPA))
		return false;
	cpu->write(cpu, PT_MSR_PMI_RESET, PT_PMI_TOPA);
	return true;
}

bool hard_enter(struct hard_unit *hard, struct hard_cpu *cpu)
{
	hard->host.ctl = cpu->read(cpu, PT_MSR_CTL);
	if (hard->host.ctl & PT_CTL_TRACE_EN)
		return false;

	cpu->used = true;
	if (acknowledge_pmi(cpu))
		cpu->nmi_owed = true;
	cpu->pmi_seen = false;
	exchange_all(cpu, hard->regs.ctl, &hard->host, &hard->regs);
	return true;
}

void hard_exit(struct hard_unit *hard, struct hard_cpu *cpu)
{
	exchange_all(cpu, hard->regs.ctl, &hard->regs, &hard->host);
	hard->regs.status &= PT_STATUS_ERROR | PT_STATUS_STOPPED | PT_STATUS_BYTE_COUNT;
	cpu->write(cpu, PT_MSR_CTL, hard->host.ctl);

	if (acknowledge_pmi(cpu))
		cpu->pmi_seen = cpu->nmi_owed = true;
	hard->pmi |= cpu->pmi_seen;
}

bool hard_claim_nmi(struct hard_cpu *cpu)
{
	bool ours = cpu->nmi_owed;

	/* TraceEn is never ours outside a guest, so with it set a PMI is perf's. */
	if (cpu->used && !(cpu->read(cpu, PT_MSR_CTL) & PT_CTL_TRACE_EN) && acknowledge_pmi(cpu))
		ours = cpu->pmi_seen = true;
	cpu->nmi_owed = false;
	if (ours)
		cpu->unmask_pmi(cpu);
	return ours;
}
