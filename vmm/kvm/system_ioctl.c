// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/kvm/system_ioctl.h"

#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "vmm/kvm/cpuid_table.h"
#include "vmm/kvm/extensions.h"
#include "vmm/kvm/msrs.h"
#include "vmm/kvm/vm.h"
#include "vmm/kvm/vm_ioctl.h"

static int create_vm(void)
{
	struct vm *vm = vm_create();
	int fd = vm ? anon_inode_getfd("ptvisor-vm", &vm_operations, vm, O_RDWR | O_CLOEXEC) :
		      -ENOMEM;

	if (vm && fd < 0)
		vm_put(vm);
	return fd;
}

static long system_ioctl(struct file *file, unsigned int command, unsigned long value)
{
	switch (command) {
	case KVM_GET_API_VERSION:
		return KVM_API_VERSION;
	case KVM_CHECK_EXTENSION:
		return check_extension(value);
	case KVM_CREATE_VM:
		return value ? -EINVAL : create_vm();
	case KVM_GET_VCPU_MMAP_SIZE:
		return VCPU_SHARED_BYTES;
	case KVM_GET_SUPPORTED_CPUID:
		return cpuid_get_supported((struct kvm_cpuid2 __user *)value);
	case KVM_GET_MSR_INDEX_LIST:
		return msrs_get_list((struct kvm_msr_list __user *)value);
	case KVM_X86_GET_MCE_CAP_SUPPORTED:
		return put_user(MACHINE_CHECK_FEATURES, (u64 __user *)value);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations system_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = system_ioctl,
};

struct miscdevice vm_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ptvisor",
	.mode = 0600,
	.fops = &system_operations,
};
