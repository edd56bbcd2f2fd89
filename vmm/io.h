/* SPDX-License-Identifier: GPL-2.0-only */
/* Accesses that user space serves: ports, and memory outside the slots. */
#ifndef VMM_IO_H
#define VMM_IO_H

#include <linux/types.h>

struct vcpu;

struct device_access {
	u64 address;
	u64 value;
	u8 size;
	bool port, write;
};

/* Fills in kvm_run and returns EXIT_TO_USER. */
int io_ask_user(struct vcpu *vcpu, const struct device_access *access);

/* At the next KVM_RUN: fetches the value of a read. */
void io_take_answer(struct vcpu *vcpu, struct device_access *access);

int io_exit(struct vcpu *vcpu);

#endif
