// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/host_cpu.h"

#include <asm/fpu/xcr.h>
#include <asm/processor.h>

#include "compat.h"
#include "vmm/vmx/config.h"

struct host_cpu host_cpu;

static void query(struct kvm_cpuid_entry2 *entry)
{
	cpuid_count(entry->function, (int)entry->index, &entry->eax, &entry->ebx, &entry->ecx,
		    &entry->edx);
}

void host_cpu_init(void)
{
	u32 invpcid = vmx_config.secondary & SECONDARY_EXEC_ENABLE_INVPCID ? 0 : FEATURE(INVPCID);
	u32 rdtscp = vmx_config.secondary & SECONDARY_EXEC_ENABLE_RDTSCP ? 0 : FEATURE(RDTSCP);
	const u32 *words = boot_cpu_data.x86_capability;

	host_cpu = (struct host_cpu){
		.cpuid = query,
		.basic_ecx = words[CPUID_1_ECX],
		.basic_edx = words[CPUID_1_EDX],
		.features_ebx = words[CPUID_7_0_EBX] & ~invpcid,
		.features_ecx = words[CPUID_7_ECX],
		.xsave_eax = words[CPUID_D_1_EAX],
		.extended_ecx = words[CPUID_8000_0001_ECX],
		.extended_edx = words[CPUID_8000_0001_EDX] & ~rdtscp,
		.cr4 = vmx_config.cr4_possible,
		.xcr0 = xgetbv(XCR_XFEATURE_ENABLED_MASK) & XCR0_OFFERED,
		.phys_bits = boot_cpu_data.x86_phys_bits,
	};
}
