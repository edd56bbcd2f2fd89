// SPDX-License-Identifier: GPL-2.0-only
#include "machine/cpuid.h"

#include <stdlib.h>
#include <sys/param.h>

enum leaf {
	LEAF_VENDOR = 0,
	LEAF_FEATURES = 1,
	LEAF_CACHES = 4,
	LEAF_TOPOLOGY = 0xb,
	LEAF_TSC = 0x15,
	LEAF_FREQUENCIES = 0x16,
	LEAF_TOPOLOGY_V2 = 0x1f,
	LEAF_HYPERVISOR = 0x40000000,
	LEAF_EXTENDED = 0x80000000,
};

#define FEATURES_EBX_KEPT 0xffffU
#define FEATURES_EBX_CPUS_SHIFT 16
#define FEATURES_EBX_APIC_ID_SHIFT 24
#define FEATURES_ECX_TSC_DEADLINE (1U << 24)
#define FEATURES_ECX_HYPERVISOR (1U << 31)
#define FEATURES_EDX_MULTICORE (1U << 28)

#define CACHES_EAX_KEPT 0x3fffU
#define CACHES_EAX_CORES_SHIFT 26

#define TOPOLOGY_TYPE_SHIFT 8

enum topology_type {
	TOPOLOGY_END,
	TOPOLOGY_THREAD,
	TOPOLOGY_CORE,
};

/* The local APIC's timer counts at the rate of the crystal in LEAF_TSC. */
#define CRYSTAL_KHZ 1000000U

/* Linux multiplies the crystal's kHz by the numerator in 32 bits. */
#define MAX_NUMERATOR (UINT32_MAX / CRYSTAL_KHZ)

/* Without the paravirtual leaves, a guest takes the same paths on kvm_intel as on ptvisor. */
static bool is_dropped(uint32_t leaf)
{
	return leaf == LEAF_TOPOLOGY || leaf == LEAF_TOPOLOGY_V2 || leaf == LEAF_TSC ||
	       leaf == LEAF_FREQUENCIES || (leaf >= LEAF_HYPERVISOR && leaf < LEAF_EXTENDED);
}

static void adjust(struct kvm_cpuid_entry2 *entry, const struct cpuid_facts *facts,
		   unsigned int apic_id)
{
	switch (entry->function) {
	case LEAF_VENDOR:
		entry->eax = MAX(entry->eax, LEAF_FREQUENCIES);
		break;
	case LEAF_FEATURES:
		entry->ebx = (entry->ebx & FEATURES_EBX_KEPT) |
			     facts->cpus << FEATURES_EBX_CPUS_SHIFT |
			     apic_id << FEATURES_EBX_APIC_ID_SHIFT;
		entry->ecx |= FEATURES_ECX_HYPERVISOR;
		if (facts->tsc_deadline)
			entry->ecx |= FEATURES_ECX_TSC_DEADLINE;
		if (facts->cpus > 1)
			entry->edx |= FEATURES_EDX_MULTICORE;
		break;
	case LEAF_CACHES:
		if (entry->eax)
			entry->eax = (entry->eax & CACHES_EAX_KEPT) |
				     (facts->cpus - 1) << CACHES_EAX_CORES_SHIFT;
		break;
	}
}

/* One package, whose cores have one thread each. */
static struct kvm_cpuid_entry2 topology_leaf(unsigned int level, enum topology_type type,
					     unsigned int cpus, unsigned int apic_id)
{
	unsigned int id_bits = 0;

	while (1U << id_bits < cpus)
		id_bits++;
	return (struct kvm_cpuid_entry2){
		.function = LEAF_TOPOLOGY,
		.index = level,
		.flags = KVM_CPUID_FLAG_SIGNIFCANT_INDEX,
		.eax = id_bits,
		.ebx = cpus,
		.ecx = type << TOPOLOGY_TYPE_SHIFT | level,
		.edx = apic_id,
	};
}

/* The TSC's rate as the nearest fraction of the crystal's. */
static struct kvm_cpuid_entry2 tsc_leaf(uint32_t tsc_khz)
{
	struct kvm_cpuid_entry2 entry = { .function = LEAF_TSC, .ecx = CRYSTAL_KHZ * 1000 };
	long least_error = LONG_MAX;

	for (uint32_t numerator = 1; tsc_khz && least_error && numerator <= MAX_NUMERATOR;
	     numerator++) {
		long product = (long)numerator * CRYSTAL_KHZ;
		long denominator = MAX((product + tsc_khz / 2) / tsc_khz, 1);
		long error = labs(product / denominator - tsc_khz);

		if (error < least_error) {
			least_error = error;
			entry.eax = denominator;
			entry.ebx = numerator;
		}
	}
	return entry;
}

void cpuid_customise(struct cpuid_table *table, const struct cpuid_facts *facts,
		     unsigned int apic_id)
{
	uint32_t mhz = (facts->tsc_khz + 500) / 1000;
	struct kvm_cpuid_entry2 *next = table->entries;

	for (uint32_t i = 0; i < table->count; i++) {
		if (is_dropped(table->entries[i].function))
			continue;
		*next = table->entries[i];
		adjust(next++, facts, apic_id);
	}
	*next++ = topology_leaf(0, TOPOLOGY_THREAD, 1, apic_id);
	*next++ = topology_leaf(1, TOPOLOGY_CORE, facts->cpus, apic_id);
	*next++ = topology_leaf(2, TOPOLOGY_END, 0, apic_id);
	*next++ = tsc_leaf(facts->tsc_khz);
	*next++ = (struct kvm_cpuid_entry2){
		.function = LEAF_FREQUENCIES, .eax = mhz, .ebx = mhz, .ecx = CRYSTAL_KHZ / 1000
	};
	table->count = next - table->entries;
}
