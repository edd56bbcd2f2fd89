/* SPDX-License-Identifier: GPL-2.0-only */
/* A vCPU's whole state: its resets, and the ioctls that get and set it. */
#ifndef VMM_KVM_VCPU_STATE_H
#define VMM_KVM_VCPU_STATE_H

#include <linux/kvm.h>

struct vcpu;

void state_power_on(struct vcpu *vcpu);
void state_init(struct vcpu *vcpu);
void state_startup(struct vcpu *vcpu, u8 vector);

/* The MSR accesses that differ for user space. False leaves it to the rules for a guest. */
bool state_transfer_msr(struct vcpu *vcpu, struct kvm_msr_entry *entry, bool write);

/* What KVM_GET_REGS and KVM_GET_SREGS give. */
void state_get(const struct vcpu *vcpu, struct kvm_regs *regs, struct kvm_sregs *sregs);

/* -ENOTTY for a command that is not one of them. */
int state_ioctl(struct vcpu *vcpu, unsigned int command, void __user *user);

#endif
