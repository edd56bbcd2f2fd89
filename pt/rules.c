// SPDX-License-Identifier: GPL-2.0-only
/* SDM, "Intel Processor Trace": the sections on each MSR, and "Illegal Trace Configurations". */
#include "pt/rules.h"

#define STATUS_READ_ONLY (PT_STATUS_FILTER_EN | PT_STATUS_CONTEXT_EN | PT_STATUS_TRIGGER_EN)
#define OUTPUT_BASE_LOW 0x7fULL

struct rtit_caps rtit_caps_from_cpuid(u32 ebx, u32 ecx, u32 limits_eax, u32 limits_ebx,
				      u8 phys_bits)
{
	return (struct rtit_caps){
		.present = true,
		.features = (u64)ecx << 32 | ebx,
		.ranges = limits_eax & 7,
		.mtc_freqs = limits_eax >> 16,
		.cyc_threshs = limits_ebx,
		.psb_freqs = limits_ebx >> 16,
		.phys_bits = phys_bits,
	};
}

bool rtit_is_msr(u32 msr)
{
	return msr == PT_MSR_OUTPUT_BASE || msr == PT_MSR_OUTPUT_MASK_PTRS ||
	       (msr >= PT_MSR_CTL && msr <= PT_MSR_CR3_MATCH) ||
	       (msr >= PT_MSR_ADDR_FIRST && msr <= PT_MSR_ADDR_LAST);
}

unsigned int rtit_range_count(const struct rtit_caps *caps)
{
	if (!(caps->features & PT_HAS_IP_FILTER))
		return 0;
	return min_t(unsigned int, caps->ranges, PT_MAX_RANGES);
}

static bool msr_exists(const struct rtit_caps *caps, u32 msr)
{
	if (!caps->present)
		return false;

	switch (msr) {
	case PT_MSR_CTL:
	case PT_MSR_STATUS:
		return true;
	case PT_MSR_CR3_MATCH:
		return caps->features & PT_HAS_CR3_FILTER;
	case PT_MSR_OUTPUT_BASE:
	case PT_MSR_OUTPUT_MASK_PTRS:
		return caps->features & (PT_HAS_TOPA | PT_HAS_SINGLE_RANGE);
	default:
		return msr - PT_MSR_ADDR_FIRST < 2 * rtit_range_count(caps);
	}
}

bool rtit_read(const struct rtit_regs *regs, const struct rtit_caps *caps, u32 msr, u64 *value)
{
	if (!msr_exists(caps, msr))
		return false;

	switch (msr) {
	case PT_MSR_CTL:
		*value = regs->ctl;
		break;
	case PT_MSR_STATUS:
		*value = regs->status | (rtit_triggered(regs) ? PT_STATUS_TRIGGER_EN : 0);
		break;
	case PT_MSR_CR3_MATCH:
		*value = regs->cr3_match;
		break;
	case PT_MSR_OUTPUT_BASE:
		*value = regs->output_base;
		break;
	case PT_MSR_OUTPUT_MASK_PTRS:
		*value = regs->output_ptrs | PT_PTRS_ONES;
		break;
	default:
		*value = regs->addr[(msr - PT_MSR_ADDR_FIRST) % (2 * PT_MAX_RANGES)];
	}
	return true;
}

static u64 ctl_allowed(const struct rtit_caps *caps)
{
	u64 allowed = PT_CTL_TRACE_EN | PT_CTL_OS | PT_CTL_USER | PT_CTL_TSC_EN | PT_CTL_DIS_RETC |
		      PT_CTL_BRANCH_EN;

	if (caps->features & PT_HAS_CR3_FILTER)
		allowed |= PT_CTL_CR3_FILTER;
	if (caps->features & PT_HAS_PSB_CYC)
		allowed |= PT_CTL_CYC_EN | PT_CTL_FIELD_MASK << PT_CTL_CYC_THRESH_SHIFT |
			   PT_CTL_FIELD_MASK << PT_CTL_PSB_FREQ_SHIFT;
	if (caps->features & PT_HAS_MTC)
		allowed |= PT_CTL_MTC_EN | PT_CTL_FIELD_MASK << PT_CTL_MTC_FREQ_SHIFT;
	if (caps->features & PT_HAS_PTWRITE)
		allowed |= PT_CTL_PTW_EN | PT_CTL_FUP_ON_PTW;
	if (caps->features & PT_HAS_POWER_EVENTS)
		allowed |= PT_CTL_PWR_EVT_EN;
	if (caps->features & PT_HAS_TOPA)
		allowed |= PT_CTL_TOPA;
	if (caps->features & PT_HAS_TRANSPORT)
		allowed |= PT_CTL_FABRIC_EN;
	for (unsigned int range = 0; range < rtit_range_count(caps); range++)
		allowed |= PT_CTL_FIELD_MASK << PT_CTL_ADDR_CFG_SHIFT(range);
	return allowed;
}

/* The reset value 0 can always be written back. */
static bool field_offered(u64 ctl, unsigned int shift, u16 bitmap)
{
	return (bitmap | 1U) & BIT(PT_CTL_FIELD(ctl, shift));
}

static bool ctl_valid(const struct rtit_caps *caps, u64 old, u64 ctl)
{
	if (ctl & ~ctl_allowed(caps))
		return false;
	/* The write that clears TraceEn may change other bits too. */
	if ((old & ctl & PT_CTL_TRACE_EN) && old != ctl)
		return false;
	if ((ctl & PT_CTL_TRACE_EN) && !(ctl & (PT_CTL_TOPA | PT_CTL_FABRIC_EN)) &&
	    !(caps->features & PT_HAS_SINGLE_RANGE))
		return false;
	for (unsigned int range = 0; range < PT_MAX_RANGES; range++)
		if (PT_CTL_FIELD(ctl, PT_CTL_ADDR_CFG_SHIFT(range)) > PT_ADDR_CFG_STOP)
			return false;
	return field_offered(ctl, PT_CTL_MTC_FREQ_SHIFT, caps->mtc_freqs) &&
	       field_offered(ctl, PT_CTL_CYC_THRESH_SHIFT, caps->cyc_threshs) &&
	       field_offered(ctl, PT_CTL_PSB_FREQ_SHIFT, caps->psb_freqs);
}

static bool status_valid(const struct rtit_caps *caps, u64 status)
{
	u64 allowed = STATUS_READ_ONLY | PT_STATUS_ERROR | PT_STATUS_STOPPED;

	if (caps->features & PT_HAS_PSB_CYC)
		allowed |= PT_STATUS_BYTE_COUNT;
	return !(status & ~allowed);
}

static bool store_if(bool valid, u64 *reg, u64 value)
{
	if (valid)
		*reg = value;
	return valid;
}

bool rtit_write(struct rtit_regs *regs, const struct rtit_caps *caps, u32 msr, u64 value)
{
	if (!msr_exists(caps, msr) || (msr != PT_MSR_CTL && (regs->ctl & PT_CTL_TRACE_EN)))
		return false;

	switch (msr) {
	case PT_MSR_CTL:
		return store_if(ctl_valid(caps, regs->ctl, value), &regs->ctl, value);
	case PT_MSR_STATUS:
		return store_if(status_valid(caps, value), &regs->status,
				value & ~STATUS_READ_ONLY);
	case PT_MSR_CR3_MATCH:
		return store_if(!(value & PT_CR3_MATCH_RESERVED), &regs->cr3_match, value);
	case PT_MSR_OUTPUT_BASE:
		return store_if(!(value & OUTPUT_BASE_LOW) && !(value >> caps->phys_bits),
				&regs->output_base, value);
	case PT_MSR_OUTPUT_MASK_PTRS:
		regs->output_ptrs = value;
		return true;
	default:
		return store_if(is_canonical(value),
				&regs->addr[(msr - PT_MSR_ADDR_FIRST) % (2 * PT_MAX_RANGES)],
				value);
	}
}
