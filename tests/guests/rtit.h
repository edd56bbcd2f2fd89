/* SPDX-License-Identifier: GPL-2.0-only */
/* The MSRs of Intel PT, from the manual's table of architectural MSRs. */
#ifndef GUESTS_RTIT_H
#define GUESTS_RTIT_H

#include <stdint.h>

enum rtit_msr {
	RTIT_OUTPUT_BASE = 0x560,
	RTIT_OUTPUT_MASK_PTRS = 0x561,
	RTIT_CTL = 0x570,
	RTIT_STATUS = 0x571,
	RTIT_CR3_MATCH = 0x572,
	RTIT_ADDR0_A = 0x580,
	RTIT_ADDR0_B = 0x581,
	RTIT_ADDR3_B = 0x587,
};

#define CPUID_7_EBX_PT (1U << 25)

#endif
