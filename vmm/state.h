/* SPDX-License-Identifier: GPL-2.0-only */
/* A vCPU's whole state: its resets, and the ioctls that get and set it. */
#ifndef VMM_STATE_H
#define VMM_STATE_H

#include <linux/types.h>

struct vcpu;

void state_power_on(struct vcpu *vcpu);
void state_init(struct vcpu *vcpu);
void state_startup(struct vcpu *vcpu, u8 vector);

/* -ENOTTY for a command that is not one of them. */
int state_ioctl(struct vcpu *vcpu, unsigned int command, void __user *user);

#endif
