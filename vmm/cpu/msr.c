// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/cpu/msr.h"

#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "vmm/cpu/cr.h"
#include "vmm/kvm/vcpu_state.h"
#include "vmm/cpu/vcpu.h"

#define MAX_TRANSFER 256

#define MTRR_FIRST_RANGE 0x200
#define MTRR_CAPABILITIES (MTRR_RANGES | BIT(8) /* fixed ranges */ | BIT(10) /* WC */)
#define MTRR_DEFAULT_FLAGS (BIT(10) | BIT(11))
#define MTRR_RANGE_VALID BIT(11)
#define MTRR_TYPES 0x73 /* UC, WC, WT, WP and WB, as a bitmap */
#define PAT_TYPES 0xf3 /* those and UC- */
#define PAT_AT_RESET 0x0007040600070406ULL

#define BANK_REGISTERS 4
#define MISC_ENABLE_AT_RESET                                                   \
	(MSR_IA32_MISC_ENABLE_FAST_STRING | MSR_IA32_MISC_ENABLE_BTS_UNAVAIL | \
	 MSR_IA32_MISC_ENABLE_PEBS_UNAVAIL)

/* What user space should save and restore. */
static const u32 state_msrs[] = {
	MSR_IA32_TSC,
	MSR_IA32_SYSENTER_CS,
	MSR_IA32_SYSENTER_ESP,
	MSR_IA32_SYSENTER_EIP,
	MSR_IA32_CR_PAT,
	MSR_IA32_TSC_DEADLINE,
	MSR_IA32_MISC_ENABLE,
	MSR_IA32_MCG_STATUS,
	MSR_STAR,
	MSR_LSTAR,
	MSR_CSTAR,
	MSR_SYSCALL_MASK,
	MSR_KERNEL_GS_BASE,
	MSR_TSC_AUX,
};

/* Where an MSR without side effects is kept: in memory, in the VMCS, or swapped. */
struct home {
	enum {
		HOME_NONE,
		HOME_MEMORY,
		HOME_VMCS,
		HOME_SWAPPED,
		HOME_CONSTANT
	} kind;
	union {
		u64 *memory;
		u32 field;
		enum swapped_msr swapped;
		u64 constant;
	};
};

#define IN_MEMORY(place) ((struct home){ HOME_MEMORY, .memory = &(place) })
#define IN_VMCS(name) ((struct home){ HOME_VMCS, .field = (name) })
#define SWAPPED(name) ((struct home){ HOME_SWAPPED, .swapped = (name) })
#define CONSTANT(value) ((struct home){ HOME_CONSTANT, .constant = (value) })
#define ELEMENT(array, index) IN_MEMORY((array)[array_index_nospec(index, ARRAY_SIZE(array))])

static struct home home_of(struct guest_msrs *msrs, u32 msr)
{
	switch (msr) {
	case MSR_IA32_SYSENTER_CS:
		return IN_VMCS(GUEST_SYSENTER_CS);
	case MSR_IA32_SYSENTER_ESP:
		return IN_VMCS(GUEST_SYSENTER_ESP);
	case MSR_IA32_SYSENTER_EIP:
		return IN_VMCS(GUEST_SYSENTER_EIP);
	case MSR_IA32_CR_PAT:
		return IN_VMCS(GUEST_IA32_PAT);
	case MSR_FS_BASE:
		return IN_VMCS(GUEST_FS_BASE);
	case MSR_GS_BASE:
		return IN_VMCS(GUEST_GS_BASE);
	case MSR_STAR:
		return SWAPPED(SWAP_STAR);
	case MSR_LSTAR:
		return SWAPPED(SWAP_LSTAR);
	case MSR_SYSCALL_MASK:
		return SWAPPED(SWAP_SYSCALL_MASK);
	case MSR_KERNEL_GS_BASE:
		return SWAPPED(SWAP_KERNEL_GS_BASE);
	case MSR_TSC_AUX:
		return SWAPPED(SWAP_TSC_AUX);
	case MSR_CSTAR:
		return IN_MEMORY(msrs->cstar);
	case MSR_IA32_MISC_ENABLE:
		return IN_MEMORY(msrs->misc_enable);
	case MSR_MTRRdefType:
		return IN_MEMORY(msrs->mtrr_default);
	case MTRR_FIRST_RANGE ... MTRR_FIRST_RANGE + 2 * MTRR_RANGES - 1:
		return ELEMENT(msrs->mtrr_ranges, msr - MTRR_FIRST_RANGE);
	case MSR_MTRRfix64K_00000:
		return IN_MEMORY(msrs->mtrr_fixed[0]);
	case MSR_MTRRfix16K_80000 ... MSR_MTRRfix16K_A0000:
		return ELEMENT(msrs->mtrr_fixed, 1 + msr - MSR_MTRRfix16K_80000);
	case MSR_MTRRfix4K_C0000 ... MSR_MTRRfix4K_F8000:
		return ELEMENT(msrs->mtrr_fixed, 3 + msr - MSR_MTRRfix4K_C0000);
	case MSR_IA32_MCG_STATUS:
		return IN_MEMORY(msrs->mcg_status);
	case MSR_IA32_MC0_CTL ... MSR_IA32_MCx_MISC(MACHINE_CHECK_BANKS - 1):
		if (msr % BANK_REGISTERS)
			return CONSTANT(0);
		return ELEMENT(msrs->bank_controls, (msr - MSR_IA32_MC0_CTL) / BANK_REGISTERS);
	case MSR_MTRRcap:
		return CONSTANT(MTRR_CAPABILITIES);
	case MSR_IA32_MCG_CAP:
		return CONSTANT(msrs->mcg_cap);
	case MSR_IA32_MCG_CTL:
		return IN_MEMORY(msrs->mcg_ctl);
	case MSR_IA32_FEAT_CTL:
		return CONSTANT(FEAT_CTL_LOCKED);
	case MSR_IA32_UCODE_REV:
		return CONSTANT((u64)boot_cpu_data.microcode << 32);
	case MSR_IA32_PLATFORM_ID:
	case MSR_PLATFORM_INFO:
	case MSR_MISC_FEATURES_ENABLES:
	case MSR_IA32_DEBUGCTLMSR:
		return CONSTANT(0);
	default:
		return (struct home){ HOME_NONE };
	}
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
	u64 low = offset_in_page(value);

	if (value >> phys_bits)
		return false;
	return msr % 2 ? !(low & ~MTRR_RANGE_VALID) : low <= U8_MAX && types_valid(low, MTRR_TYPES);
}

/* A bad value in a swapped MSR would fault in the host, and one in the VMCS would fail entry. */
static bool value_valid(const struct vcpu *vcpu, u32 msr, u64 value)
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
		return mtrr_range_valid(msr, value, vcpu->cpuid.phys_bits);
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

u64 guest_tsc(void)
{
	return rdtsc() + vmread(TSC_OFFSET);
}

static bool msr_read(struct vcpu *vcpu, u32 msr, u64 *value)
{
	struct home home = home_of(&vcpu->msrs, msr);

	switch (home.kind) {
	case HOME_MEMORY:
		*value = *home.memory;
		return true;
	case HOME_VMCS:
		*value = vmread(home.field);
		return true;
	case HOME_SWAPPED:
		*value = host_swapped_msr_get(vcpu, home.swapped);
		return true;
	case HOME_CONSTANT:
		*value = home.constant;
		return true;
	case HOME_NONE:
		break;
	}

	if (msr == MSR_IA32_TSC || msr == MSR_EFER) {
		*value = msr == MSR_EFER ? vcpu->efer : guest_tsc();
		return true;
	}
	if (guest_pt_has_msr(msr))
		return guest_pt_read(vcpu, msr, value);
	return apic_msr_read(&vcpu->apic, msr, value);
}

static bool msr_write(struct vcpu *vcpu, u32 msr, u64 value, bool from_user)
{
	struct home home = home_of(&vcpu->msrs, msr);

	if (!value_valid(vcpu, msr, value))
		return false;

	switch (home.kind) {
	case HOME_MEMORY:
		*home.memory = value;
		return true;
	case HOME_VMCS:
		vmwrite(home.field, value);
		return true;
	case HOME_SWAPPED:
		host_swapped_msr_set(vcpu, home.swapped, value);
		return true;
	case HOME_CONSTANT:
		/* There are no branch records or branch traps, but guests turn them on unasked. */
		if (msr == MSR_IA32_DEBUGCTLMSR)
			value &= ~(DEBUGCTLMSR_LBR | DEBUGCTLMSR_BTF);
		/* Writing 0 to the microcode revision is part of reading it. */
		return !value || msr == MSR_IA32_UCODE_REV;
	case HOME_NONE:
		break;
	}

	if (msr == MSR_IA32_TSC) {
		vmwrite(TSC_OFFSET, value - rdtsc());
		return true;
	}
	if (msr == MSR_EFER)
		return cr_write_efer(vcpu, value);
	if (guest_pt_has_msr(msr))
		return guest_pt_write(vcpu, msr, value, from_user);
	return apic_msr_write(&vcpu->apic, msr, value);
}

void msr_power_on(struct vcpu *vcpu)
{
	vcpu->msrs.mcg_cap = MACHINE_CHECK_BANKS;
	msr_write(vcpu, MSR_IA32_CR_PAT, PAT_AT_RESET, true);
	msr_write(vcpu, MSR_IA32_MISC_ENABLE, MISC_ENABLE_AT_RESET, true);
}

static int refuse(struct vcpu *vcpu, u32 msr, bool write)
{
	vcpu_log(vcpu, MSR_REFUSED, msr, write);
	return inject_gp(vcpu);
}

int msr_read_exit(struct vcpu *vcpu)
{
	u32 msr = vcpu->gprs[RCX];
	u64 value = 0;
	bool allowed = msr_read(vcpu, msr, &value);

	vcpu_log(vcpu, MSR_READ, msr, LOG_64(value));
	if (!allowed)
		return refuse(vcpu, msr, false);
	vcpu->gprs[RAX] = lower_32_bits(value);
	vcpu->gprs[RDX] = upper_32_bits(value);
	return vcpu_skip(vcpu);
}

int msr_write_exit(struct vcpu *vcpu)
{
	u32 msr = vcpu->gprs[RCX];
	u64 value = vcpu_edx_eax(vcpu);

	vcpu_log(vcpu, MSR_WRITE, msr, LOG_64(value));
	return msr_write(vcpu, msr, value, false) ? vcpu_skip(vcpu) : refuse(vcpu, msr, true);
}

int msr_get_list(struct kvm_msr_list __user *user)
{
	u32 room;

	if (get_user(room, &user->nmsrs) || put_user(ARRAY_SIZE(state_msrs), &user->nmsrs))
		return -EFAULT;
	if (room < ARRAY_SIZE(state_msrs))
		return -E2BIG;
	return copy_to_user(user->indices, state_msrs, sizeof(state_msrs)) ? -EFAULT : 0;
}

/* Returns how many went through before the first that was refused. */
int msr_transfer(struct vcpu *vcpu, struct kvm_msrs __user *user, bool write)
{
	u32 count, done;

	if (get_user(count, &user->nmsrs))
		return -EFAULT;
	if (count > MAX_TRANSFER)
		return -E2BIG;

	for (done = 0; done < count; done++) {
		struct kvm_msr_entry entry;

		if (copy_from_user(&entry, &user->entries[done], sizeof(entry)))
			return -EFAULT;
		if (!state_transfer_msr(vcpu, &entry, write) &&
		    (write ? !msr_write(vcpu, entry.index, entry.data, true) :
			     !msr_read(vcpu, entry.index, &entry.data)))
			break;
		if (!write && put_user(entry.data, &user->entries[done].data))
			return -EFAULT;
	}
	return (int)done;
}
