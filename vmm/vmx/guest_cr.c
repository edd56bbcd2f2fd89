// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/guest_cr.h"

#include <asm/tlbflush.h>

#define PAE_CR3_ADDRESS 0xffffffe0U

static u64 as_guest_sees(unsigned long field, unsigned long shadow, u64 guest_owned)
{
	return (vmread(field) & guest_owned) | (vmread(shadow) & ~guest_owned);
}

u64 guest_cr0(void)
{
	return as_guest_sees(GUEST_CR0, CR0_READ_SHADOW, CR0_GUEST_OWNED);
}

u64 guest_cr4(void)
{
	return as_guest_sees(GUEST_CR4, CR4_READ_SHADOW, CR4_GUEST_OWNED);
}

struct control_regs guest_control_regs(const struct guest_regs *regs)
{
	return (struct control_regs){ guest_cr0(), vmread(GUEST_CR3), guest_cr4(), regs->efer };
}

/* The caches are shared with the host. Without CR4.MCE a machine check resets the machine. */
void guest_cr_load(struct guest_regs *regs, const struct control_regs *control)
{
	vmwrite(GUEST_CR0, (control->cr0 & ~CR0_CACHE_OFF) | vmx_config.cr0_fixed);
	vmwrite(CR0_READ_SHADOW, control->cr0);
	vmwrite(GUEST_CR3, control->cr3);
	vmwrite(GUEST_CR4,
		(control->cr4 & ~X86_CR4_MCE) | X86_CR4_VMXE | (cr4_read_shadow() & X86_CR4_MCE));
	vmwrite(CR4_READ_SHADOW, control->cr4);
	regs->efer = control->efer;
	vmwrite(GUEST_IA32_EFER, control->efer);
	vmwrite(VM_ENTRY_CONTROLS,
		vmx_config.entry | (control->efer & EFER_LMA ? VM_ENTRY_IA32E_MODE : 0));
}

bool cr_is_pae_paging(const struct guest_regs *regs)
{
	return !(regs->efer & EFER_LMA) &&
	       cr_uses_pdptes(vmread(GUEST_CR0), vmread(GUEST_CR4), regs->efer);
}

void cr_get_paging(const struct guest_regs *regs, struct phys_memory *memory, struct paging *paging)
{
	paging->memory = memory;
	paging->cr0 = vmread(GUEST_CR0);
	paging->cr3 = vmread(GUEST_CR3);
	paging->cr4 = vmread(GUEST_CR4);
	paging->rflags = regs->rflags;
	paging->long_mode = regs->efer & EFER_LMA;
	paging->nx = regs->efer & EFER_NX;
	paging->gigabyte_pages = boot_cpu_has(X86_FEATURE_GBPAGES);
	paging->phys_bits = boot_cpu_data.x86_phys_bits;
	memset(paging->pdptes, 0, sizeof(paging->pdptes));
	if (cr_uses_pdptes(paging->cr0, paging->cr4, regs->efer))
		for (unsigned int i = 0; i < PDPTE_COUNT; i++)
			paging->pdptes[i] = vmread(GUEST_PDPTR0 + 2 * i);
}

bool guest_load_pdptes(struct guest_memory *memory, u64 cr3)
{
	u64 pdptes[PDPTE_COUNT];
	const u8 *table;

	down_read(&memory->lock);
	table = memory->pinning.map(&memory->pinning, cr3 & PAE_CR3_ADDRESS, false);
	if (table)
		memcpy(pdptes, table, sizeof(pdptes));
	up_read(&memory->lock);

	for (unsigned int i = 0; i < PDPTE_COUNT; i++)
		if (!table || !pdpte_is_valid(pdptes[i], boot_cpu_data.x86_phys_bits))
			return false;
	for (unsigned int i = 0; i < PDPTE_COUNT; i++)
		vmwrite(GUEST_PDPTR0 + 2 * i, pdptes[i]);
	return true;
}
