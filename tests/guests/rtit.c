// SPDX-License-Identifier: GPL-2.0-only
/* Without Intel PT in CPUID, every access to its registers faults. */
#include "rtit.h"
#include "runtime/traps.h"

void guest_main(void)
{
	static const enum rtit_msr msrs[] = RTIT_TRIED_MSRS;

	CHECK(!(cpuid(7, 0).ebx & CPUID_7_EBX_PT));
	for (size_t i = 0; i < ARRAY_SIZE(msrs); i++) {
		CHECK_EQUAL(ATTEMPT("rdmsr", "c"(msrs[i])), VECTOR_GP);
		CHECK_EQUAL(ATTEMPT("wrmsr", INDEX_AND_VALUE(msrs[i], RTIT_TRIED_VALUE)),
			    VECTOR_GP);
	}
}
