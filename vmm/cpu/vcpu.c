// SPDX-License-Identifier: GPL-2.0-only
/* A vCPU's life and its file. */
#include "vmm/cpu/vcpu.h"

#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <asm/fpu/api.h>
#include <asm/tsc.h>

#include "compat.h"
#include "vmm/kvm/vcpu_state.h"

void vcpu_kick(struct vcpu *vcpu)
{
	int here = get_cpu();
	int there;

	/* Pairs with the run loop, which sets in_guest and then looks at kicked. */
	smp_store_mb(vcpu->kicked, true);
	there = READ_ONCE(vcpu->vmcs.cpu);
	if (waitqueue_active(&vcpu->wait))
		wake_up(&vcpu->wait);
	else if (READ_ONCE(vcpu->in_guest) && there >= 0 && there != here && cpu_online(there))
		host_interrupt_cpu(there);
	put_cpu();
}

static int allocate_parts(struct vcpu *vcpu)
{
	vcpu->run = vmalloc_user(VCPU_SHARED_BYTES);
	if (!vcpu->run || vmcs_alloc(&vcpu->vmcs) || !fpu_alloc_guest_fpstate(&vcpu->fpu))
		return -ENOMEM;
	return tracer_create(vcpu);
}

struct vcpu *vcpu_create(struct vm *vm, u32 id)
{
	struct vcpu *vcpu = kzalloc(sizeof(*vcpu), GFP_KERNEL_ACCOUNT);
	int err;

	if (!vcpu)
		return ERR_PTR(-ENOMEM);
	vcpu->vm = vm;
	vcpu->id = id;
	vcpu_log_init(vcpu);
	mutex_init(&vcpu->lock);
	init_waitqueue_head(&vcpu->wait);
	cpuid_init(&vcpu->cpuid);
	apic_create(vcpu);

	err = allocate_parts(vcpu);
	if (err) {
		vcpu_free(vcpu);
		return ERR_PTR(err);
	}

	host_load(vcpu);
	vmcs_setup(vcpu);
	state_power_on(vcpu);
	vmcs_apply_intercepts(vcpu);
	host_unload(vcpu);
	return vcpu;
}

void vcpu_free(struct vcpu *vcpu)
{
	apic_timer_stop(&vcpu->apic);
	tracer_free(vcpu);
	vmcs_free(&vcpu->vmcs);
	vmcs_release(vcpu);
	fpu_free_guest_fpstate(&vcpu->fpu);
	cpuid_free(&vcpu->cpuid);
	vfree(vcpu->run);
	kfree(vcpu);
}

static long loaded_ioctl(struct vcpu *vcpu, unsigned int command, unsigned long value)
{
	switch (command) {
	case KVM_RUN:
		return value ? -EINVAL : vcpu_run(vcpu);
	case KVM_GET_TSC_KHZ:
		return tsc_khz;
	case KVM_NMI:
		inject_request_nmi(vcpu);
		return 0;
	case KVM_SET_CPUID2:
		return cpuid_set_table(&vcpu->cpuid, (struct kvm_cpuid2 __user *)value);
	case KVM_GET_MSRS:
	case KVM_SET_MSRS:
		return msr_transfer(vcpu, (struct kvm_msrs __user *)value, command == KVM_SET_MSRS);
	default:
		return state_ioctl(vcpu, command, (void __user *)value);
	}
}

static long vcpu_ioctl(struct file *file, unsigned int command, unsigned long value)
{
	struct vcpu *vcpu = file->private_data;
	long ret;

	if (!vm_is_callers(vcpu->vm))
		return -EIO;
	if (mutex_lock_killable(&vcpu->lock))
		return -EINTR;
	host_load(vcpu);
	ret = loaded_ioctl(vcpu, command, value);
	host_unload(vcpu);
	mutex_unlock(&vcpu->lock);
	return ret;
}

static int vcpu_mmap(struct file *file, struct vm_area_struct *area)
{
	const struct vcpu *vcpu = file->private_data;

	return remap_vmalloc_range(area, vcpu->run, area->vm_pgoff);
}

static int vcpu_release(struct inode *inode, struct file *file)
{
	const struct vcpu *vcpu = file->private_data;

	vm_put(vcpu->vm);
	return 0;
}

const struct file_operations vcpu_operations = {
	.owner = THIS_MODULE,
	.release = vcpu_release,
	.unlocked_ioctl = vcpu_ioctl,
	.mmap = vcpu_mmap,
};
