/* SPDX-License-Identifier: GPL-2.0-only */
/* A virtual machine. */
#ifndef VMM_KVM_VM_H
#define VMM_KVM_VM_H

#include <linux/kref.h>
#include <linux/sched.h>

#include "vmm/cpu/ioeventfd.h"
#include "vmm/vmx/memory.h"
#include "vmm/kvm/irq_routing.h"

#define VM_MAX_VCPUS 64

struct vcpu;

struct vm {
	struct kref refs; /* its own file, and each vCPU's */
	struct mutex lock; /* over the set-up and the creation of vCPUs */
	struct guest_memory memory;
	struct session *session; /* or NULL */
	u32 pid;
	bool has_apics; /* the split irqchip; without it, user space injects every interrupt */
	struct irq_routes routing;
	struct ioeventfds ioeventfds;
	u64 tsc_origin; /* the host's TSC when that of the vCPUs was 0 */
	u64 clock_origin; /* likewise for KVM_GET_CLOCK, in nanoseconds */

	/* vCPUs are only added, and live as long as the VM. */
	unsigned int vcpu_count;
	struct vcpu *vcpus[VM_MAX_VCPUS];
};

#define for_each_vcpu(vcpu, vm)                                                            \
	for (unsigned int index = 0;                                                       \
	     index < smp_load_acquire(&(vm)->vcpu_count) && ((vcpu) = (vm)->vcpus[index]); \
	     index++)

void vm_put(struct vm *vm);

/* The offset for a vCPU whose TSC user space sets to this value. */
u64 vm_tsc_offset(struct vm *vm, u64 tsc);

/* Only the address space that made a VM may use it, since its slots are addresses there. */
static inline bool vm_is_callers(const struct vm *vm)
{
	return vm->memory.mm == current->mm;
}

#endif
