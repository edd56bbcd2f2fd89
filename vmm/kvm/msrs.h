/* SPDX-License-Identifier: GPL-2.0-only */
/* The ioctls for MSRs. */
#ifndef VMM_KVM_MSRS_H
#define VMM_KVM_MSRS_H

#include <asm/mce.h>

#include "vmm/cpu/vcpu.h"

#define MACHINE_CHECK_FEATURES (MCG_CTL_P | MCG_SER_P)

/* KVM_GET_MSR_INDEX_LIST; KVM_GET_MSRS or KVM_SET_MSRS; KVM_X86_SETUP_MCE. */
int msrs_get_list(struct kvm_msr_list __user *user);
int msrs_transfer(struct vcpu *vcpu, struct kvm_msrs __user *user, bool write);
int msrs_set_up_machine_checks(struct stored_msrs *msrs, u64 capabilities);

#endif
