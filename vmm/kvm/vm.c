// SPDX-License-Identifier: GPL-2.0-only
/* The system's and the VM's ioctls. docs/ioctls.md lists the subset of KVM's. */
#include "vmm/kvm/vm.h"

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <asm/tsc.h>

#include "vmm/session/devices.h"
#include "vmm/session/session.h"
#include "vmm/cpu/vcpu.h"

static long check_extension(unsigned long capability)
{
	switch (capability) {
	case KVM_CAP_ADJUST_CLOCK:
	case KVM_CAP_CHECK_EXTENSION_VM:
	case KVM_CAP_DEBUGREGS:
	case KVM_CAP_DESTROY_MEMORY_REGION_WORKS:
	case KVM_CAP_ENABLE_CAP_VM:
	case KVM_CAP_EXT_CPUID:
	case KVM_CAP_GET_TSC_KHZ:
	case KVM_CAP_HLT:
	case KVM_CAP_IMMEDIATE_EXIT:
	case KVM_CAP_INTERNAL_ERROR_DATA:
	case KVM_CAP_IOEVENTFD:
	case KVM_CAP_IOEVENTFD_ANY_LENGTH:
	case KVM_CAP_IRQCHIP:
	case KVM_CAP_IRQFD:
	case KVM_CAP_JOIN_MEMORY_REGIONS_WORKS:
	case KVM_CAP_MP_STATE:
	case KVM_CAP_READONLY_MEM:
	case KVM_CAP_SET_GUEST_DEBUG:
	case KVM_CAP_SET_IDENTITY_MAP_ADDR:
	case KVM_CAP_SET_TSS_ADDR:
	case KVM_CAP_SIGNAL_MSI:
	case KVM_CAP_SPLIT_IRQCHIP:
	case KVM_CAP_TSC_DEADLINE_TIMER:
	case KVM_CAP_USER_MEMORY:
	case KVM_CAP_USER_NMI:
	case KVM_CAP_VCPU_EVENTS:
	case KVM_CAP_X86_ROBUST_SINGLESTEP:
	case KVM_CAP_XCRS:
	case KVM_CAP_XSAVE:
		return 1;
	case KVM_CAP_NR_VCPUS:
		return min_t(long, num_online_cpus(), VM_MAX_VCPUS);
	case KVM_CAP_MAX_VCPUS:
	case KVM_CAP_MAX_VCPU_ID:
		return VM_MAX_VCPUS;
	case KVM_CAP_NR_MEMSLOTS:
		return MEMORY_SLOTS;
	case KVM_CAP_IRQ_ROUTING:
		return IRQ_ROUTING_LINES;
	case KVM_CAP_MCE:
		return MACHINE_CHECK_BANKS;
	case KVM_CAP_SET_GUEST_DEBUG2:
		return GUEST_DEBUG_CONTROLS;
	default:
		return 0;
	}
}

static void vm_free(struct kref *refs)
{
	struct vm *vm = container_of(refs, struct vm, refs);
	struct vcpu *vcpu;

	irq_routing_destroy(&vm->routing);
	ioeventfds_destroy(&vm->ioeventfds);
	for_each_vcpu(vcpu, vm)
		vcpu_free(vcpu);
	memory_destroy(&vm->memory);
	session_put(vm->session);
	kfree(vm);
}

void vm_put(struct vm *vm)
{
	kref_put(&vm->refs, vm_free);
}

/*
 * User space sets the vCPUs' counters one after another, and means them to agree. So, as on KVM,
 * 0 and any value within a second of the VM's counter stand for that counter.
 */
u64 vm_tsc_offset(struct vm *vm, u64 tsc)
{
	u64 second = (u64)tsc_khz * MSEC_PER_SEC;
	u64 origin = READ_ONCE(vm->tsc_origin);
	u64 wanted = rdtsc() - tsc;

	if (!tsc || wanted - origin + second < 2 * second)
		return -origin;
	WRITE_ONCE(vm->tsc_origin, wanted);
	return -wanted;
}

static int add_vcpu(struct vm *vm, unsigned long id)
{
	struct vcpu *vcpu;
	struct file *file;
	int fd;

	if (id >= VM_MAX_VCPUS)
		return -EINVAL;
	for_each_vcpu(vcpu, vm)
		if (vcpu->id == id)
			return -EEXIST;

	vcpu = vcpu_create(vm, id);
	if (IS_ERR(vcpu))
		return PTR_ERR_OR_ZERO(vcpu);
	fd = get_unused_fd_flags(O_CLOEXEC);
	file = fd < 0 ? ERR_PTR(fd) :
			anon_inode_getfile("ptvisor-vcpu", &vcpu_operations, vcpu, O_RDWR);
	if (IS_ERR(file)) {
		if (fd >= 0)
			put_unused_fd(fd);
		vcpu_free(vcpu);
		return PTR_ERR_OR_ZERO(file);
	}

	kref_get(&vm->refs);
	vm->vcpus[vm->vcpu_count] = vcpu;
	smp_store_release(&vm->vcpu_count, vm->vcpu_count + 1);
	fd_install(fd, file);
	return fd;
}

static int enable_capability(struct vm *vm, const struct kvm_enable_cap *request)
{
	if (request->cap != KVM_CAP_SPLIT_IRQCHIP || request->flags)
		return -EINVAL;
	if (vm->has_apics || vm->vcpu_count)
		return -EEXIST;
	vm->has_apics = true;
	return 0;
}

/* Writes are not tracked. Calling every page dirty is correct, and costs only redrawing. */
static int get_dirty_log(struct guest_memory *memory, const struct kvm_dirty_log *log)
{
	unsigned long __user *bitmap = log->dirty_bitmap;
	struct kvm_userspace_memory_region slot;
	u64 pages;

	if (log->slot >= MEMORY_SLOTS)
		return -EINVAL;
	down_read(&memory->lock);
	slot = memory->slots[array_index_nospec(log->slot, MEMORY_SLOTS)];
	up_read(&memory->lock);
	pages = slot.memory_size >> PAGE_SHIFT;
	if (!pages || !(slot.flags & KVM_MEM_LOG_DIRTY_PAGES))
		return -ENOENT;

	for (; pages > BITS_PER_LONG; pages -= BITS_PER_LONG) {
		if (put_user(~0UL, bitmap++))
			return -EFAULT;
		cond_resched();
	}
	return put_user(BITMAP_LAST_WORD_MASK(pages), bitmap);
}

static int get_clock(const struct vm *vm, struct kvm_clock_data __user *user)
{
	struct kvm_clock_data data = { .clock = ktime_get_ns() - READ_ONCE(vm->clock_origin) };

	return argument_out(user, KVM_GET_CLOCK, &data);
}

union vm_argument {
	struct kvm_userspace_memory_region region;
	struct kvm_enable_cap capability;
	struct kvm_msi msi;
	struct kvm_irq_routing routing;
	struct kvm_irq_level line;
	struct kvm_irqfd irqfd;
	struct kvm_ioeventfd ioeventfd;
	struct kvm_dirty_log dirty_log;
	struct kvm_clock_data clock;
};

static int locked_ioctl(struct vm *vm, unsigned int command, unsigned long value,
			const union vm_argument *arg)
{
	switch (command) {
	case KVM_CREATE_VCPU:
		return add_vcpu(vm, value);
	case KVM_ENABLE_CAP:
		return enable_capability(vm, &arg->capability);
	case KVM_SET_GSI_ROUTING:
		return irq_routing_set_table(vm, &arg->routing,
					     (struct kvm_irq_routing __user *)value);
	case KVM_IRQFD:
		return irq_routing_change_irqfd(vm, &arg->irqfd);
	default:
		return -ENOTTY;
	}
}

static long vm_ioctl(struct file *file, unsigned int command, unsigned long value)
{
	struct vm *vm = file->private_data;
	union vm_argument arg;
	int ret;

	if (!vm_is_callers(vm))
		return -EIO;
	if (_IOC_SIZE(command) > sizeof(arg))
		return -ENOTTY;
	if (argument_in(&arg, command, (void __user *)value))
		return -EFAULT;

	switch (command) {
	case KVM_CHECK_EXTENSION:
		return check_extension(value);
	case KVM_SET_USER_MEMORY_REGION:
		return memory_set_slot(&vm->memory, &arg.region);
	case KVM_SET_TSS_ADDR:
	case KVM_SET_IDENTITY_MAP_ADDR:
		return 0; /* An unrestricted guest needs neither. */
	case KVM_GET_DIRTY_LOG:
		return get_dirty_log(&vm->memory, &arg.dirty_log);
	case KVM_GET_CLOCK:
		return get_clock(vm, (struct kvm_clock_data __user *)value);
	case KVM_SET_CLOCK:
		if (arg.clock.flags)
			return -EINVAL;
		WRITE_ONCE(vm->clock_origin, ktime_get_ns() - arg.clock.clock);
		return 0;
	case KVM_IOEVENTFD:
		return ioeventfds_change(&vm->ioeventfds, &arg.ioeventfd);
	case KVM_IRQ_LINE:
		if (arg.line.level)
			irq_routing_raise(vm, arg.line.irq);
		return vm->has_apics ? 0 : -ENXIO;
	case KVM_SIGNAL_MSI:
		if (!vm->has_apics || arg.msi.flags)
			return -EINVAL;
		return apic_signal_msi(vm, arg.msi.address_lo, arg.msi.data);
	default:
		mutex_lock(&vm->lock);
		ret = locked_ioctl(vm, command, value, &arg);
		mutex_unlock(&vm->lock);
		return ret;
	}
}

static int vm_release(struct inode *inode, struct file *file)
{
	vm_put(file->private_data);
	return 0;
}

static const struct file_operations vm_operations = {
	.owner = THIS_MODULE,
	.release = vm_release,
	.unlocked_ioctl = vm_ioctl,
};

static int create_vm(void)
{
	struct vm *vm = kzalloc(sizeof(*vm), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!vm)
		return -ENOMEM;
	kref_init(&vm->refs);
	mutex_init(&vm->lock);
	vm->pid = task_tgid_nr(current);
	irq_routing_init(&vm->routing);
	ioeventfds_init(&vm->ioeventfds);
	vm->tsc_origin = rdtsc();
	vm->clock_origin = ktime_get_ns();
	vm->session = session_of_caller();

	ret = memory_init(&vm->memory);
	if (!ret)
		ret = anon_inode_getfd("ptvisor-vm", &vm_operations, vm, O_RDWR | O_CLOEXEC);
	if (ret < 0)
		vm_put(vm);
	return ret;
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
		return msr_get_list((struct kvm_msr_list __user *)value);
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
