// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/vcpu_vmx.h"

#include "compat.h"
#include "vmm/vmx/ept.h"

int vcpu_vmx_create(struct vcpu_vmx *vmx, struct guest_memory *memory, u64 tsc_offset)
{
	vmx->memory = memory;
	init_waitqueue_head(&vmx->wait);
	if (vmcs_alloc(&vmx->vmcs))
		return -ENOMEM;
	host_setup(&vmx->host, &vmx->vmcs, ept_pointer(memory->root));
	vmcs_setup(&vmx->controls, ept_pointer(memory->root), tsc_offset);
	vmx->host.vpid = vmx->controls.vpid;
	return 0;
}

void vcpu_vmx_free(struct vcpu_vmx *vmx)
{
	vmcs_free(&vmx->vmcs);
	vmcs_release(&vmx->controls);
}

void vcpu_kick(struct vcpu_vmx *vmx)
{
	int here = get_cpu();
	int there;

	/* Pairs with the run loop, which sets in_guest and then looks at kicked. */
	smp_store_mb(vmx->kicked, true);
	there = READ_ONCE(vmx->vmcs.cpu);
	if (waitqueue_active(&vmx->wait))
		wake_up(&vmx->wait);
	else if (READ_ONCE(vmx->in_guest) && there >= 0 && there != here && cpu_online(there))
		host_interrupt_cpu(there);
	put_cpu();
}
