/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * VMX operation, for as long as interrupts stay off. If the CPU is in it already, as it is for
 * kvm_intel, it is borrowed. Otherwise it is entered. Either way the CPU is left as it was found, so
 * nothing else in the kernel needs to know: not KVM, the scheduler, hotplug, suspend or kexec.
 */
#ifndef VMM_VMX_OPERATION_H
#define VMM_VMX_OPERATION_H

#include <asm/special_insns.h>

#include "vmm/vmx/instructions.h"

#define NO_VMCS (~0ULL)

struct vmx_operation {
	u64 cr4; /* as found */
	u64 other_vmcs; /* the one that was current, or NO_VMCS */
	u64 rtit_ctl; /* the host's, where VMXON changes it */
	bool borrowed;
};

/* Allocates the VMXON regions. The second must follow any result. */
int vmx_operation_init(void);
void vmx_operation_exit(void);

/* A zeroed page with the revision identifier, or NULL. */
u32 *vmx_region_alloc(void);

bool vmx_turn_on(struct vmx_operation *operation);
void vmx_turn_off(const struct vmx_operation *operation);

/* False if VMXON fails. KVM may have been preempted with CR4.VMXE set and VMX off. */
static __always_inline bool vmx_operation_enter(struct vmx_operation *operation)
{
	operation->cr4 = native_read_cr4();
	if (operation->cr4 & X86_CR4_VMXE) {
		VMX_TRY("vmptrst (%0)", off, "r"(&operation->other_vmcs));
		operation->borrowed = true;
		return true;
	}
off:
	return vmx_turn_on(operation);
}

/* Ours must have been cleared. KVM believes that its VMCS is still current. */
static __always_inline void vmx_operation_leave(const struct vmx_operation *operation)
{
	if (!operation->borrowed)
		vmx_turn_off(operation);
	else if (operation->other_vmcs != NO_VMCS)
		vmptrld(&operation->other_vmcs);
}

#endif
