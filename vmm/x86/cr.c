// SPDX-License-Identifier: GPL-2.0-only
/* SDM volume 2, "MOV - Move to/from Control Registers"; volume 3, "Paging-Mode Enabling". */
#include "vmm/x86/cr.h"

#define CR0_STATUS_WORD (X86_CR0_PE | X86_CR0_MP | X86_CR0_EM | X86_CR0_TS)
#define CR0_DEFINED \
	(CR0_STATUS_WORD | CR0_CACHE_OFF | X86_CR0_NE | X86_CR0_WP | X86_CR0_AM | X86_CR0_PG)

#define CR3_NO_FLUSH BIT_ULL(63)

#define CR0_RELOADS_PDPTES (CR0_CACHE_OFF | X86_CR0_PG)
#define CR4_RELOADS_PDPTES (X86_CR4_PAE | X86_CR4_PGE | X86_CR4_PSE | X86_CR4_SMEP)

static bool consistent(const struct control_regs *regs, const struct guest_cpuid *cpuid)
{
	bool long_mode = (regs->efer & EFER_LME) && (regs->cr0 & X86_CR0_PG);

	if (upper_32_bits(regs->cr0) || (regs->cr0 & CR0_CACHE_OFF) == X86_CR0_NW ||
	    (regs->cr0 & (X86_CR0_PG | X86_CR0_PE)) == X86_CR0_PG)
		return false;
	if ((regs->cr4 & ~cpuid->cr4_allowed) || regs->cr3 >> cpuid->host_phys_bits)
		return false;
	if ((regs->efer & ~(EFER_SCE | EFER_LME | EFER_LMA | EFER_NX)) ||
	    long_mode != !!(regs->efer & EFER_LMA))
		return false;
	return long_mode ? regs->cr4 & X86_CR4_PAE : !(regs->cr4 & X86_CR4_PCIDE);
}

static enum cr_outcome settle(struct control_regs *regs, const struct guest_cpuid *cpuid,
			      bool reloads_pdptes)
{
	if (!consistent(regs, cpuid))
		return CR_REFUSED;
	regs->cr0 = (regs->cr0 & CR0_DEFINED) | X86_CR0_ET;
	return reloads_pdptes && cr_uses_pdptes(regs->cr0, regs->cr4, regs->efer) ?
		       CR_LOADS_PDPTES :
		       CR_WRITTEN;
}

enum cr_outcome cr_check(struct control_regs *regs, const struct guest_cpuid *cpuid)
{
	return settle(regs, cpuid, true);
}

enum cr_outcome cr_move_to(struct control_regs *regs, const struct guest_cpuid *cpuid,
			   unsigned int number, u64 value, bool mode_is_fixed)
{
	u64 changed = (number ? regs->cr4 : regs->cr0) ^ value;

	switch (number) {
	case 0:
		if ((changed & X86_CR0_PG) && (regs->efer & EFER_LME)) {
			if (mode_is_fixed)
				return CR_REFUSED;
			regs->efer ^= EFER_LMA;
		}
		regs->cr0 = value;
		return settle(regs, cpuid, changed & CR0_RELOADS_PDPTES);
	case 3:
		regs->cr3 = regs->cr4 & X86_CR4_PCIDE ? value & ~CR3_NO_FLUSH : value;
		return settle(regs, cpuid, true);
	default:
		if ((changed & value & X86_CR4_PCIDE) && (regs->cr3 & PAGE_4K_OFFSET))
			return CR_REFUSED;
		regs->cr4 = value;
		return settle(regs, cpuid, changed & CR4_RELOADS_PDPTES);
	}
}

/* With paging on, a change of LME then disagrees with LMA, and is refused. */
enum cr_outcome cr_move_to_efer(struct control_regs *regs, const struct guest_cpuid *cpuid,
				u64 efer)
{
	regs->efer = (efer & ~EFER_LMA) | (regs->efer & EFER_LMA);
	return settle(regs, cpuid, false);
}

u64 cr0_after_lmsw(u64 cr0, u16 word)
{
	return (cr0 & (~CR0_STATUS_WORD | X86_CR0_PE)) | (word & CR0_STATUS_WORD);
}
