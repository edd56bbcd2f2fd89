// SPDX-License-Identifier: GPL-2.0-only
#include "cpu_model.h"

#include "ram.h"
#include "unit.h"

#define CTL_DEFINED 0xff0f782d8fULL
#define STATUS_DEFINED 0x1ffff00000037ULL

const struct rtit_caps model_caps = {
	.present = true,
	.features = PT_HAS_CR3_FILTER | PT_HAS_PSB_CYC | PT_HAS_IP_FILTER | PT_HAS_TOPA |
		    PT_HAS_TOPA_MULTI,
	.ranges = 2,
	.phys_bits = RAM_PHYS_BITS,
	.cyc_threshs = 0x3fff,
	.psb_freqs = 0x3f,
};

static struct cpu_model *to_model(struct hard_cpu *cpu)
{
	return container_of(cpu, struct cpu_model, cpu);
}

/* The register, and the bits that a write must leave 0. */
static u64 *find(struct rtit_regs *regs, u32 msr, u64 *reserved)
{
	switch (msr) {
	case 0x560:
		*reserved = ~0ULL << RAM_PHYS_BITS | 0x7f;
		return &regs->output_base;
	case 0x561:
		*reserved = 0;
		return &regs->output_ptrs;
	case 0x570:
		*reserved = ~CTL_DEFINED;
		return &regs->ctl;
	case 0x571:
		*reserved = ~STATUS_DEFINED;
		return &regs->status;
	case 0x572:
		*reserved = 0x1f;
		return &regs->cr3_match;
	default:
		assert_in_range(msr, 0x580, 0x583);
		*reserved = 0;
		return &regs->addr[msr % 4];
	}
}

static u64 read_msr(struct hard_cpu *cpu, u32 msr)
{
	u64 reserved;

	if (msr == 0x38e)
		return (u64)to_model(cpu)->pmi_status << 55;
	return *find(&to_model(cpu)->regs, msr, &reserved);
}

static void write_msr(struct hard_cpu *cpu, u32 msr, u64 value)
{
	struct cpu_model *model = to_model(cpu);
	u64 reserved, *reg;

	if (msr == 0x390) {
		assert_int_equal(value, BIT_ULL(55));
		model->pmi_status = false;
		return;
	}
	reg = find(&model->regs, msr, &reserved);
	assert_int_equal(value & reserved, 0);
	if (model->regs.ctl & 1)
		assert_true(msr == 0x570 && (!(value & 1) || value == *reg));
	if (msr >= 0x580)
		assert_true(is_canonical(value));
	*reg = value;
}

static void unmask_pmi(struct hard_cpu *cpu)
{
	to_model(cpu)->pmi_masked = false;
}

void model_init(struct cpu_model *model)
{
	*model = (struct cpu_model){ .cpu = { read_msr, write_msr, unmask_pmi } };
}

/* Returns whether that filled a region with INT. */
static bool output(struct rtit_regs *regs, u8 byte)
{
	u64 index = (u32)regs->output_ptrs >> 7, offset = regs->output_ptrs >> 32;
	u64 entry = ram_words(regs->output_base)[index];
	bool filled;

	if (regs->status & 0x20)
		return false;
	ram[(entry & ~0xfffULL) + offset++] = byte;
	filled = offset == 0x1000ULL << (entry >> 6 & 15);
	if (filled && !(entry & 0x10)) {
		offset = 0;
		index = ram_words(regs->output_base)[index + 1] & 1 ? 0 : index + 1;
	}
	regs->output_ptrs = offset << 32 | index << 7 | 0x7f;
	regs->status = 0x100000007; /* some count, and the three enables */
	if (filled && (entry & 0x10))
		regs->status |= 0x20;
	return filled && (entry & 4);
}

void model_deliver_nmi(struct cpu_model *model)
{
	if (model->nmi_pending && !hard_claim_nmi(&model->cpu))
		model->unclaimed_nmis++;
	model->nmi_pending = false;
}

bool model_run(struct cpu_model *model, struct hard_unit *hard, u64 size, u64 skid, u64 *counter)
{
	bool nmi_exit = false;

	if (!hard_enter(hard, &model->cpu))
		return false;
	write_msr(&model->cpu, 0x570, hard->regs.ctl);

	for (; size && !nmi_exit; size--) {
		if (output(&model->regs, model_byte((*counter)++))) {
			model->pmi_status = true;
			model->nmi_pending |= !model->pmi_masked;
			model->pmi_masked = true;
		}
		nmi_exit = model->nmi_pending && !skid--;
	}

	write_msr(&model->cpu, 0x570, 0);
	if (nmi_exit)
		model_deliver_nmi(model);
	hard_exit(hard, &model->cpu);
	return true;
}
