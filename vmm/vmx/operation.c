// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/operation.h"

#include <linux/gfp.h>
#include <linux/percpu.h>

#include "compat.h"
#include "vmm/vmx/config.h"

static DEFINE_PER_CPU(u64, vmxon_region); /* a physical address */

void vmx_failed(const char *instruction, unsigned long operand)
{
	WARN_ONCE(true, "ptvisor: %s 0x%lx failed with error %llu\n", instruction, operand,
		  vmread(VM_INSTRUCTION_ERROR));
}

/* Behind the back of the kernel's shadow of CR4, which nothing uses while interrupts are off. */
static void write_real_cr4(u64 value)
{
	asm volatile("mov %0, %%cr4" : : "r"(value) : "memory");
}

bool vmx_turn_on(struct vmx_operation *operation)
{
	u64 region = __this_cpu_read(vmxon_region);

	operation->borrowed = false;
	operation->other_vmcs = NO_VMCS;
	if (unlikely(vmx_config.vmxon_stops_pt))
		operation->rtit_ctl = __rdmsr(MSR_IA32_RTIT_CTL);
	write_real_cr4(operation->cr4 | X86_CR4_VMXE);
	VMX_TRY("vmxon %0", failed, "m"(region));
	return true;
failed:
	write_real_cr4(operation->cr4);
	return false;
}

void vmx_turn_off(const struct vmx_operation *operation)
{
	VMX_INSTRUCTION("vmxoff", "", 0);
	write_real_cr4(operation->cr4);
	if (unlikely(operation->rtit_ctl & RTIT_CTL_TRACEEN))
		native_wrmsrq(MSR_IA32_RTIT_CTL, operation->rtit_ctl);
}

u32 *vmx_region_alloc(void)
{
	u32 *region = (u32 *)get_zeroed_page(GFP_KERNEL_ACCOUNT);

	if (region)
		*region = vmx_config.revision;
	return region;
}

int vmx_operation_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		u32 *region = vmx_region_alloc();

		if (!region)
			return -ENOMEM;
		per_cpu(vmxon_region, cpu) = __pa(region);
	}
	return 0;
}

void vmx_operation_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (per_cpu(vmxon_region, cpu))
			free_page((unsigned long)__va(per_cpu(vmxon_region, cpu)));
}
