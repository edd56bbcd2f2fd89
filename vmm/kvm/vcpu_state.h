/* SPDX-License-Identifier: GPL-2.0-only */
/* The ioctls that get and set a vCPU's state in a structure of fixed size. */
#ifndef VMM_KVM_VCPU_STATE_H
#define VMM_KVM_VCPU_STATE_H

#include "vmm/cpu/vcpu.h"

/* -ENOTTY for a command that is not one of them. */
int vcpu_state_ioctl(struct vcpu *vcpu, unsigned int command, void __user *user);

#endif
