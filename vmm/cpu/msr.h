/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest's MSRs. Every access exits. */
#ifndef VMM_CPU_MSR_H
#define VMM_CPU_MSR_H

#include <linux/kvm.h>
#include <asm/mce.h>

#define MTRR_RANGES 8
#define MTRR_FIXED 11
#define MACHINE_CHECK_BANKS 10
#define MACHINE_CHECK_FEATURES (MCG_CTL_P | MCG_SER_P)

struct vcpu;

/* Those that instructions use and that VMX does not switch; host.c does. */
enum swapped_msr {
	SWAP_STAR,
	SWAP_LSTAR,
	SWAP_SYSCALL_MASK,
	SWAP_KERNEL_GS_BASE,
	SWAP_TSC_AUX,
	SWAPPED_MSRS,
};

struct guest_msrs {
	u64 swapped[SWAPPED_MSRS];

	/* These are only stored. */
	u64 cstar, misc_enable;
	u64 mtrr_default, mtrr_ranges[2 * MTRR_RANGES], mtrr_fixed[MTRR_FIXED];
	u64 mcg_cap, mcg_ctl, mcg_status, bank_controls[MACHINE_CHECK_BANKS];
};

void msr_power_on(struct vcpu *vcpu);
u64 guest_tsc(void);

int msr_read_exit(struct vcpu *vcpu);
int msr_write_exit(struct vcpu *vcpu);

/* KVM_GET_MSR_INDEX_LIST, and KVM_GET_MSRS or KVM_SET_MSRS. */
int msr_get_list(struct kvm_msr_list __user *user);
int msr_transfer(struct vcpu *vcpu, struct kvm_msrs __user *user, bool write);

#endif
