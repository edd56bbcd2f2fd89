// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/x86/msr.h"

#define MTRR_FIRST_RANGE 0x200
#define MTRR_CAPABILITIES (MTRR_RANGES | BIT(8) /* fixed ranges */ | BIT(10) /* WC */)
#define MTRR_DEFAULT_FLAGS (BIT(10) | BIT(11))
#define MTRR_RANGE_VALID BIT(11)
#define MTRR_TYPES 0x73 /* UC, WC, WT, WP and WB, as a bitmap */
#define PAT_TYPES 0xf3 /* those and UC- */

#define BANK_REGISTERS 4
#define MISC_ENABLE_AT_RESET                                                   \
	(MSR_IA32_MISC_ENABLE_FAST_STRING | MSR_IA32_MISC_ENABLE_BTS_UNAVAIL | \
	 MSR_IA32_MISC_ENABLE_PEBS_UNAVAIL)

#define ELEMENT(array, index) &(array)[array_index_nospec(index, ARRAY_SIZE(array))]

void stored_msrs_power_on(struct stored_msrs *msrs, u32 microcode_revision)
{
	*msrs = (struct stored_msrs){
		.misc_enable = MISC_ENABLE_AT_RESET,
		.microcode = (u64)microcode_revision << 32,
		.mcg_cap = MACHINE_CHECK_BANKS,
	};
}

/* Whether each byte of value is one of the memory types in the bitmap. */
static bool types_valid(u64 value, u8 types)
{
	for (; value; value >>= 8)
		if ((u8)value >= 8 || !(types & BIT((u8)value)))
			return false;
	return true;
}

static bool mtrr_range_valid(u32 msr, u64 value, u8 phys_bits)
{
	u64 low = value & PAGE_4K_OFFSET;

	if (value >> phys_bits)
		return false;
	return msr % 2 ? !(low & ~MTRR_RANGE_VALID) : low <= U8_MAX && types_valid(low, MTRR_TYPES);
}

bool msr_value_valid(u32 msr, u64 value, u8 phys_bits)
{
	switch (msr) {
	case MSR_IA32_SYSENTER_ESP:
	case MSR_IA32_SYSENTER_EIP:
	case MSR_FS_BASE:
	case MSR_GS_BASE:
	case MSR_KERNEL_GS_BASE:
	case MSR_LSTAR:
	case MSR_CSTAR:
		return is_canonical(value);
	case MSR_SYSCALL_MASK:
	case MSR_TSC_AUX:
		return !upper_32_bits(value);
	case MSR_IA32_CR_PAT:
		return types_valid(value, PAT_TYPES);
	case MSR_MTRRdefType:
		value &= ~MTRR_DEFAULT_FLAGS;
		return value <= U8_MAX && types_valid(value, MTRR_TYPES);
	case MTRR_FIRST_RANGE ... MTRR_FIRST_RANGE + 2 * MTRR_RANGES - 1:
		return mtrr_range_valid(msr, value, phys_bits);
	case MSR_MTRRfix64K_00000 ... MSR_MTRRfix4K_F8000:
		return types_valid(value, MTRR_TYPES);
	case MSR_MTRRcap:
	case MSR_IA32_MCG_CAP:
	case MSR_IA32_FEAT_CTL:
	case MSR_IA32_PLATFORM_ID:
	case MSR_PLATFORM_INFO:
		return false;
	default:
		return true;
	}
}

static u64 *variable(struct stored_msrs *msrs, u32 msr)
{
	switch (msr) {
	case MSR_CSTAR:
		return &msrs->cstar;
	case MSR_IA32_MISC_ENABLE:
		return &msrs->misc_enable;
	case MSR_MTRRdefType:
		return &msrs->mtrr_default;
	case MTRR_FIRST_RANGE ... MTRR_FIRST_RANGE + 2 * MTRR_RANGES - 1:
		return ELEMENT(msrs->mtrr_ranges, msr - MTRR_FIRST_RANGE);
	case MSR_MTRRfix64K_00000:
		return &msrs->mtrr_fixed[0];
	case MSR_MTRRfix16K_80000 ... MSR_MTRRfix16K_A0000:
		return ELEMENT(msrs->mtrr_fixed, 1 + msr - MSR_MTRRfix16K_80000);
	case MSR_MTRRfix4K_C0000 ... MSR_MTRRfix4K_F8000:
		return ELEMENT(msrs->mtrr_fixed, 3 + msr - MSR_MTRRfix4K_C0000);
	case MSR_IA32_MCG_STATUS:
		return &msrs->mcg_status;
	case MSR_IA32_MCG_CTL:
		return &msrs->mcg_ctl;
	case MSR_IA32_MC0_CTL ... MSR_IA32_MCx_MISC(MACHINE_CHECK_BANKS - 1):
		if (msr % BANK_REGISTERS)
			return NULL;
		return ELEMENT(msrs->bank_controls, (msr - MSR_IA32_MC0_CTL) / BANK_REGISTERS);
	default:
		return NULL;
	}
}

static bool constant(const struct stored_msrs *msrs, u32 msr, u64 *value)
{
	switch (msr) {
	case MSR_MTRRcap:
		*value = MTRR_CAPABILITIES;
		return true;
	case MSR_IA32_MCG_CAP:
		*value = msrs->mcg_cap;
		return true;
	case MSR_IA32_FEAT_CTL:
		*value = FEAT_CTL_LOCKED;
		return true;
	case MSR_IA32_UCODE_REV:
		*value = msrs->microcode;
		return true;
	case MSR_IA32_MC0_CTL ... MSR_IA32_MCx_MISC(MACHINE_CHECK_BANKS - 1):
	case MSR_IA32_PLATFORM_ID:
	case MSR_PLATFORM_INFO:
	case MSR_MISC_FEATURES_ENABLES:
	case MSR_IA32_DEBUGCTLMSR:
		*value = 0;
		return true;
	default:
		return false;
	}
}

bool stored_msr_read(struct stored_msrs *msrs, u32 msr, u64 *value)
{
	const u64 *place = variable(msrs, msr);

	if (place)
		*value = *place;
	return place || constant(msrs, msr, value);
}

bool stored_msr_write(struct stored_msrs *msrs, u32 msr, u64 value)
{
	u64 *place = variable(msrs, msr), unchanged;

	if (place) {
		*place = value;
		return true;
	}
	/* There are no branch records or branch traps, but guests turn them on unasked. */
	if (msr == MSR_IA32_DEBUGCTLMSR)
		value &= ~(DEBUGCTLMSR_LBR | DEBUGCTLMSR_BTF);
	/* Writing 0 to the microcode revision is part of reading it. */
	return constant(msrs, msr, &unchanged) && (!value || msr == MSR_IA32_UCODE_REV);
}
