/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules for a guest's MSRs, and those of them that are only stored. */
#ifndef VMM_X86_MSR_H
#define VMM_X86_MSR_H

#include "vmm/x86/arch.h"

#define MTRR_RANGES 8
#define MTRR_FIXED 11
#define MACHINE_CHECK_BANKS 10
#define PAT_AT_RESET 0x0007040600070406ULL

struct stored_msrs {
	u64 cstar, misc_enable, microcode;
	u64 mtrr_default, mtrr_ranges[2 * MTRR_RANGES], mtrr_fixed[MTRR_FIXED];
	u64 mcg_cap, mcg_ctl, mcg_status, bank_controls[MACHINE_CHECK_BANKS];
};

void stored_msrs_power_on(struct stored_msrs *msrs, u32 microcode_revision);

/*
 * Whether WRMSR takes the value, wherever the MSR is kept. A bad one would fault in the host if the
 * MSR is in the CPU, and would fail the entry if it is in the VMCS.
 */
bool msr_value_valid(u32 msr, u64 value, u8 phys_bits);

/* False for #GP, and for an MSR that is not stored. The value must be valid. */
bool stored_msr_read(struct stored_msrs *msrs, u32 msr, u64 *value);
bool stored_msr_write(struct stored_msrs *msrs, u32 msr, u64 value);

#endif
