/* SPDX-License-Identifier: GPL-2.0-only */
/* A minimal KVM client: RAM with a hole at DEVICE_PAGE, and no interrupt controller. */
#ifndef SYSTEM_VM_H
#define SYSTEM_VM_H

#include <linux/kvm.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>

#include "check.h"

#define VM_RAM_BYTES (2U << 20)
#define VM_MAX_VCPUS 2

#define assert_ioctl(fd, request, argument) assert_int_equal(ioctl(fd, request, argument), 0)

struct vcpu {
	int fd;
	struct kvm_run *run;
	struct kvm_regs
		regs; /* goes in before each vcpu_run_from(), and comes out after each run */
};

struct vm {
	int device, fd;
	uint8_t *ram;
	size_t run_bytes;
	struct vcpu vcpus[VM_MAX_VCPUS];
	unsigned int vcpu_count;
};

void vm_create(struct vm *vm, const char *device);
void vm_destroy(struct vm *vm);

/* In real mode, with all segments at 0 and no CPUID table. */
struct vcpu *vm_add_vcpu(struct vm *vm);

/* These give the exit's reason. */
uint32_t vcpu_run_from(struct vcpu *vcpu, uint64_t address);
uint32_t vcpu_resume(struct vcpu *vcpu);

#endif
