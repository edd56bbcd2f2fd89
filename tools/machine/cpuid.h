/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes the CPUID table of one vCPU out of what the hypervisor supports. */
#ifndef TOOLS_MACHINE_CPUID_H
#define TOOLS_MACHINE_CPUID_H

#include <linux/kvm.h>
#include <stdbool.h>
#include <stdint.h>

#define CPUID_MAX_ENTRIES 256
#define CPUID_ADDED_ENTRIES 5

/* A struct kvm_cpuid2 with room for its entries. */
struct cpuid_table {
	uint32_t count;
	uint32_t padding;
	struct kvm_cpuid_entry2 entries[CPUID_MAX_ENTRIES];
};

struct cpuid_facts {
	unsigned int cpus;
	uint32_t tsc_khz;
	bool tsc_deadline;
};

/* The table must have room for CPUID_ADDED_ENTRIES more. */
void cpuid_customise(struct cpuid_table *table, const struct cpuid_facts *facts,
		     unsigned int apic_id);

#endif
