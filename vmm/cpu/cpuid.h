/* SPDX-License-Identifier: GPL-2.0-only */
/* What ptvisor can offer in CPUID, and what user space chose for a vCPU. */
#ifndef VMM_CPU_CPUID_H
#define VMM_CPU_CPUID_H

#include <linux/kvm.h>

#include "pt/rules.h"

struct vcpu;

struct guest_cpuid {
	struct kvm_cpuid_entry2 *entries;
	u32 count;

	/* What the table offers, as far as the host can do it. */
	u64 cr4_allowed, xcr0_allowed;
	bool x2apic, tsc_deadline;
	u8 phys_bits; /* QEMU's CPU models may claim more than the host has */
	struct rtit_caps pt;
};

void cpuid_init(struct guest_cpuid *cpuid);
void cpuid_free(struct guest_cpuid *cpuid);

/* KVM_GET_SUPPORTED_CPUID and KVM_SET_CPUID2. */
int cpuid_get_supported(struct kvm_cpuid2 __user *user);
int cpuid_set_table(struct guest_cpuid *cpuid, struct kvm_cpuid2 __user *user);

/* The XSAVE components that a guest can have on this host. */
u64 cpuid_supported_xcr0(void);
bool cpuid_xcr0_valid(const struct guest_cpuid *cpuid, u64 xcr0);

int cpuid_exit(struct vcpu *vcpu);

#endif
