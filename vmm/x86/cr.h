/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules for a guest's control registers and EFER. */
#ifndef VMM_X86_CR_H
#define VMM_X86_CR_H

#include "vmm/x86/cpuid.h"

#define CR0_CACHE_OFF (X86_CR0_CD | X86_CR0_NW)
#define CR8_MAX 15

struct control_regs {
	u64 cr0, cr3, cr4, efer;
};

enum cr_outcome {
	CR_REFUSED, /* #GP */
	CR_WRITTEN,
	CR_LOADS_PDPTES, /* written, if the CPU accepts the four entries at CR3 */
};

static inline bool cr_uses_pdptes(u64 cr0, u64 cr4, u64 efer)
{
	return (cr0 & X86_CR0_PG) && (cr4 & X86_CR4_PAE) && !(efer & EFER_LMA);
}

/* These leave in regs what the CPU would hold. After CR_REFUSED, regs is of no use. */

/* For user space and resets: any combination that a CPU can be in. */
enum cr_outcome cr_check(struct control_regs *regs, const struct guest_cpuid *cpuid);

/*
 * MOV to CR0, CR3 or CR4. mode_is_fixed: CS has its L bit, or the TSS has 16 bits, either of which
 * forbids a switch to or from IA-32e mode.
 */
enum cr_outcome cr_move_to(struct control_regs *regs, const struct guest_cpuid *cpuid,
			   unsigned int number, u64 value, bool mode_is_fixed);

enum cr_outcome cr_move_to_efer(struct control_regs *regs, const struct guest_cpuid *cpuid,
				u64 efer);

/* The value that LMSW moves to CR0. */
u64 cr0_after_lmsw(u64 cr0, u16 word);

#endif
