// SPDX-License-Identifier: GPL-2.0-only
/* The limits that docs/safety.md states. */
#include <errno.h>
#include <fcntl.h>
#include <ptvisor/control.h>
#include <sys/resource.h>
#include <unistd.h>

#include "guests/runtime/layout.h"
#include "survival.h"
#include "system/vm.h"

#define NOBODY 65534
#define MAX_VCPUS 64
#define MAX_SLOTS 64
#define LOCKED_PAGES 4

static void assert_fails(int result, int error)
{
	assert_int_equal(result, -1);
	assert_int_equal(errno, error);
}

void only_root_opens_the_devices(void **state)
{
	if (!in_child())
		return;
	assert_return_code(setgid(NOBODY) || setuid(NOBODY) ? -1 : 0, errno);
	assert_fails(open(PTV_VM_DEVICE, O_RDONLY), EACCES);
	assert_fails(open(PTV_CONTROL_DEVICE, O_RDONLY), EACCES);
	_exit(0);
}

void vcpus_and_slots_are_limited(void **state)
{
	struct kvm_userspace_memory_region past_the_last = { .slot = MAX_SLOTS };
	struct vm vm;

	vm_create(&vm, PTV_VM_DEVICE);
	for (long id = 0; id < MAX_VCPUS; id++)
		assert_return_code(close(ioctl(vm.fd, KVM_CREATE_VCPU, id)), errno);
	assert_fails(ioctl(vm.fd, KVM_CREATE_VCPU, (long)MAX_VCPUS), EINVAL);

	vm_set_slot(&vm, MAX_SLOTS - 1, DEVICE_PAGE, DEVICE_PAGE + PAGE_BYTES);
	assert_fails(ioctl(vm.fd, KVM_SET_USER_MEMORY_REGION, &past_the_last), EINVAL);
	vm_destroy(&vm);
}

void pins_count_as_locked_memory(void **state)
{
	const struct rlimit limit = { LOCKED_PAGES * PAGE_BYTES, LOCKED_PAGES * PAGE_BYTES };
	struct vcpu *vcpu;
	struct vm vm;

	if (!in_child())
		return;
	vm_create(&vm, PTV_VM_DEVICE);
	vcpu = vm_add_vcpu(&vm);
	assert_return_code(setrlimit(RLIMIT_MEMLOCK, &limit) || setuid(NOBODY) ? -1 : 0, errno);

	for (size_t page = 0; page < LOCKED_PAGES; page++) {
		vm.ram[page * PAGE_BYTES] = OPCODE_HLT;
		assert_int_equal(vcpu_run_from(vcpu, page * PAGE_BYTES), KVM_EXIT_HLT);
	}
	vcpu->regs.rip = LOCKED_PAGES * PAGE_BYTES;
	assert_ioctl(vcpu->fd, KVM_SET_REGS, &vcpu->regs);
	assert_fails(ioctl(vcpu->fd, KVM_RUN, 0), ENOMEM);
	_exit(0);
}

void another_process_cannot_use_a_vm(void **state)
{
	const struct vcpu *vcpu;
	struct vm vm;

	vm_create(&vm, PTV_VM_DEVICE);
	vcpu = vm_add_vcpu(&vm);
	if (in_child()) {
		assert_fails(ioctl(vcpu->fd, KVM_RUN, 0), EIO);
		assert_fails(ioctl(vm.fd, KVM_CREATE_VCPU, 1), EIO);
		_exit(0);
	}
	vm_destroy(&vm);
}
