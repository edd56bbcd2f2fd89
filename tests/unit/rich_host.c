// SPDX-License-Identifier: GPL-2.0-only
#include "rich_host.h"

/* The size and offset of each XSAVE component, as on Skylake. */
static const u32 components[][2] = {
	[2] = { 256, 576 }, [3] = { 64, 960 },	 [4] = { 64, 1024 },
	[5] = { 64, 1088 }, [6] = { 512, 1152 }, [7] = { 1024, 1664 },
};

static void all_ones(struct kvm_cpuid_entry2 *entry)
{
	entry->eax = entry->ebx = entry->ecx = entry->edx = U32_MAX;
	if (entry->function == LEAF_XSAVE && entry->index >= XFEATURE_YMM) {
		entry->eax = components[entry->index][0];
		entry->ebx = components[entry->index][1];
	}
}

const struct host_cpu rich_host = {
	.cpuid = all_ones,
	.basic_ecx = U32_MAX,
	.basic_edx = U32_MAX,
	.features_ebx = U32_MAX,
	.features_ecx = U32_MAX,
	.xsave_eax = U32_MAX,
	.extended_ecx = U32_MAX,
	.extended_edx = U32_MAX,
	.cr4 = U32_MAX,
	.xcr0 = XCR0_OFFERED,
	.phys_bits = RICH_PHYS_BITS,
};

struct guest_cpuid offered_cpuid(const struct host_cpu *host)
{
	static struct kvm_cpuid_entry2 entries[256];
	struct guest_cpuid cpuid = { .entries = entries };

	for (u32 leaf = 0; leaf <= LEAF_LAST_EXTENDED;
	     leaf = leaf == LEAF_LAST_BASIC ? LEAF_EXTENDED : leaf + 1)
		for (u32 index = 0; index < CPUID_MAX_SUBLEAVES; index++)
			cpuid.count += cpuid_offer(host, leaf, index, &entries[cpuid.count]);
	cpuid_derive(&cpuid, host);
	return cpuid;
}
