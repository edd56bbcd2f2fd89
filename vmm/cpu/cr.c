// SPDX-License-Identifier: GPL-2.0-only
/* SDM volume 2, "MOV - Move to/from Control Registers"; volume 3, "Paging-Mode Enabling". */
#include "vmm/cpu/cr.h"

#include <asm/tlbflush.h>

#include "vmm/cpu/vcpu.h"

/* The bits that a guest changes without an exit, unless control registers are intercepted. */
#define CR0_GUEST_OWNED (X86_CR0_MP | X86_CR0_EM | X86_CR0_TS | X86_CR0_WP | X86_CR0_AM)
#define CR4_GUEST_OWNED \
	(X86_CR4_TSD | X86_CR4_DE | X86_CR4_PGE | X86_CR4_PCE | X86_CR4_OSFXSR | X86_CR4_OSXMMEXCPT)

#define CR0_CACHE_OFF (X86_CR0_CD | X86_CR0_NW)
#define CR0_DEFINED (CR0_GUEST_OWNED | CR0_CACHE_OFF | X86_CR0_PE | X86_CR0_NE | X86_CR0_PG)
#define CR0_STATUS_WORD (X86_CR0_PE | X86_CR0_MP | X86_CR0_EM | X86_CR0_TS)

#define CR0_RELOADS_PDPTES (CR0_CACHE_OFF | X86_CR0_PG)
#define CR4_RELOADS_PDPTES (X86_CR4_PAE | X86_CR4_PGE | X86_CR4_PSE | X86_CR4_SMEP)
#define PAE_CR3_ADDRESS 0xffffffe0U
#define CR8_MAX 15
#define QUALIFICATION_NUMBER 0xf /* the kernel's CONTROL_REG_ACCESS_NUM has no room for CR8 */

enum cr_access {
	ACCESS_WRITE,
	ACCESS_READ,
	ACCESS_CLTS,
	ACCESS_LMSW
};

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

static void cr_get(const struct vcpu *vcpu, struct control_regs *regs)
{
	*regs = (struct control_regs){ guest_cr0(), vmread(GUEST_CR3), guest_cr4(), vcpu->efer };
}

void cr_apply_intercepts(const struct vcpu *vcpu)
{
	bool all = vcpu->intercepts & PTV_INTERCEPT_CR;
	u64 flushes = vcpu->tracer.watch.purpose ? X86_CR4_PGE : 0;

	vmwrite(CR0_READ_SHADOW, guest_cr0());
	vmwrite(CR4_READ_SHADOW, guest_cr4());
	vmwrite(CR0_GUEST_HOST_MASK, all ? ~0ULL : ~CR0_GUEST_OWNED);
	vmwrite(CR4_GUEST_HOST_MASK, all ? ~0ULL : ~CR4_GUEST_OWNED | flushes);
}

static bool uses_pdptes(u64 cr0, u64 cr4, u64 efer)
{
	return (cr0 & X86_CR0_PG) && (cr4 & X86_CR4_PAE) && !(efer & EFER_LMA);
}

bool cr_is_pae_paging(const struct vcpu *vcpu)
{
	return !(vcpu->efer & EFER_LMA) &&
	       uses_pdptes(vmread(GUEST_CR0), vmread(GUEST_CR4), vcpu->efer);
}

void cr_get_paging(const struct vcpu *vcpu, struct phys_memory *memory, struct paging *paging)
{
	paging->memory = memory;
	paging->cr0 = vmread(GUEST_CR0);
	paging->cr3 = vmread(GUEST_CR3);
	paging->cr4 = vmread(GUEST_CR4);
	paging->rflags = vcpu->rflags;
	paging->long_mode = vcpu->efer & EFER_LMA;
	paging->nx = vcpu->efer & EFER_NX;
	paging->gigabyte_pages = boot_cpu_has(X86_FEATURE_GBPAGES);
	paging->phys_bits = boot_cpu_data.x86_phys_bits;
	memset(paging->pdptes, 0, sizeof(paging->pdptes));
	if (uses_pdptes(paging->cr0, paging->cr4, vcpu->efer))
		for (unsigned int i = 0; i < PDPTE_COUNT; i++)
			paging->pdptes[i] = vmread(GUEST_PDPTR0 + 2 * i);
}

static bool consistent(const struct vcpu *vcpu, const struct control_regs *regs)
{
	bool long_mode = (regs->efer & EFER_LME) && (regs->cr0 & X86_CR0_PG);

	if (upper_32_bits(regs->cr0) || (regs->cr0 & CR0_CACHE_OFF) == X86_CR0_NW ||
	    (regs->cr0 & (X86_CR0_PG | X86_CR0_PE)) == X86_CR0_PG)
		return false;
	if ((regs->cr4 & ~vcpu->cpuid.cr4_allowed) || regs->cr3 >> boot_cpu_data.x86_phys_bits)
		return false;
	if ((regs->efer & ~(EFER_SCE | EFER_LME | EFER_LMA | EFER_NX)) ||
	    long_mode != !!(regs->efer & EFER_LMA))
		return false;
	return long_mode ? regs->cr4 & X86_CR4_PAE : !(regs->cr4 & X86_CR4_PCIDE);
}

static bool load_pdptes(struct guest_memory *memory, u64 cr3)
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

void cr_flush_tlb(struct vcpu *vcpu)
{
	vmcs_flush_guest_tlb(vcpu);
	vcpu->tracer.watch.paging_changed = true;
}

static bool commit(struct vcpu *vcpu, const struct control_regs *regs, bool reload_pdptes)
{
	u64 cr0 = (regs->cr0 & CR0_DEFINED) | X86_CR0_ET;

	if (!consistent(vcpu, regs))
		return false;
	if (reload_pdptes && uses_pdptes(cr0, regs->cr4, regs->efer) &&
	    !load_pdptes(&vcpu->vm->memory, regs->cr3))
		return false;

	/* The caches are shared with the host. Without MCE a machine check resets the machine. */
	vmwrite(GUEST_CR0, (cr0 & ~CR0_CACHE_OFF) | vmx_config.cr0_fixed);
	vmwrite(CR0_READ_SHADOW, cr0);
	vmwrite(GUEST_CR3, regs->cr3);
	vmwrite(GUEST_CR4,
		(regs->cr4 & ~X86_CR4_MCE) | X86_CR4_VMXE | (cr4_read_shadow() & X86_CR4_MCE));
	vmwrite(CR4_READ_SHADOW, regs->cr4);
	vcpu->efer = regs->efer;
	vmwrite(GUEST_IA32_EFER, regs->efer);
	vmwrite(VM_ENTRY_CONTROLS,
		vmx_config.entry | (regs->efer & EFER_LMA ? VM_ENTRY_IA32E_MODE : 0));
	cr_flush_tlb(vcpu);
	return true;
}

bool cr_set(struct vcpu *vcpu, const struct control_regs *regs)
{
	return commit(vcpu, regs, true);
}

bool cr_write_efer(struct vcpu *vcpu, u64 efer)
{
	struct control_regs regs;

	cr_get(vcpu, &regs);
	/* With paging on, a change of LME now disagrees with LMA. */
	regs.efer = (efer & ~EFER_LMA) | (regs.efer & EFER_LMA);
	return commit(vcpu, &regs, false);
}

static bool move_to_cr0(struct vcpu *vcpu, struct control_regs *regs, u64 value)
{
	u64 changed = regs->cr0 ^ value;

	if ((changed & X86_CR0_PG) && (regs->efer & EFER_LME)) {
		u32 tss_type = vmread(GUEST_TR_AR_BYTES) & VMX_AR_TYPE_MASK;

		if ((vmread(GUEST_CS_AR_BYTES) & VMX_AR_L_MASK) ||
		    tss_type == VMX_AR_TYPE_BUSY_16_TSS)
			return false;
		regs->efer ^= EFER_LMA;
	}
	regs->cr0 = value;
	return commit(vcpu, regs, changed & CR0_RELOADS_PDPTES);
}

static bool move_to_cr4(struct vcpu *vcpu, struct control_regs *regs, u64 value)
{
	u64 changed = regs->cr4 ^ value;

	if ((changed & value & X86_CR4_PCIDE) && (regs->cr3 & X86_CR3_PCID_MASK))
		return false;
	regs->cr4 = value;
	return commit(vcpu, regs, changed & CR4_RELOADS_PDPTES);
}

static bool move_to_cr(struct vcpu *vcpu, unsigned int number, u64 value)
{
	struct control_regs regs;

	cr_get(vcpu, &regs);
	switch (number) {
	case 0:
		return move_to_cr0(vcpu, &regs, value);
	case 3:
		regs.cr3 = regs.cr4 & X86_CR4_PCIDE ? value & ~X86_CR3_PCID_NOFLUSH : value;
		return commit(vcpu, &regs, true);
	case 4:
		return move_to_cr4(vcpu, &regs, value);
	default:
		if (value <= CR8_MAX)
			apic_set_cr8(&vcpu->apic, value);
		return value <= CR8_MAX;
	}
}

bool cr_exit_is_for_watch(const struct vcpu *vcpu)
{
	u64 qualification = vcpu->exit.qualification;
	u64 value = vcpu->gprs[(qualification & CONTROL_REG_ACCESS_REG) >> 8];

	if ((vcpu->intercepts & PTV_INTERCEPT_CR) || (qualification & CONTROL_REG_ACCESS_TYPE))
		return false;
	if ((qualification & QUALIFICATION_NUMBER) == 4)
		return !((value ^ guest_cr4()) & mode_mask(guest_mode(vcpu)) & ~CR4_GUEST_OWNED);
	return (qualification & QUALIFICATION_NUMBER) == 3;
}

int cr_exit(struct vcpu *vcpu)
{
	u64 qualification = vcpu->exit.qualification;
	unsigned int number = qualification & QUALIFICATION_NUMBER;
	u64 *gpr = &vcpu->gprs[(qualification & CONTROL_REG_ACCESS_REG) >> 8];
	u64 mask = mode_mask(guest_mode(vcpu));
	u64 value;

	switch ((enum cr_access)((qualification & CONTROL_REG_ACCESS_TYPE) >> 4)) {
	case ACCESS_READ:
		*gpr = (number == 3 ? vmread(GUEST_CR3) : apic_get_cr8(&vcpu->apic)) & mask;
		vcpu_log(vcpu, CR_READ, number, LOG_64(*gpr));
		return vcpu_skip(vcpu);
	case ACCESS_CLTS:
		vcpu_log(vcpu, CLTS);
		value = guest_cr0() & ~X86_CR0_TS;
		break;
	case ACCESS_LMSW:
		value = (u16)(qualification >> LMSW_SOURCE_DATA_SHIFT);
		vcpu_log(vcpu, LMSW, value);
		value = (guest_cr0() & (~CR0_STATUS_WORD | X86_CR0_PE)) | (value & CR0_STATUS_WORD);
		break;
	default:
		value = *gpr & mask;
		vcpu_log(vcpu, CR_WRITE, number, LOG_64(value));
	}
	return move_to_cr(vcpu, number, value) ? vcpu_skip(vcpu) : inject_gp(vcpu);
}
