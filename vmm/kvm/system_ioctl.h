/* SPDX-License-Identifier: GPL-2.0-only */
/* The device that stands in for /dev/kvm. docs/ioctls.md lists its ioctls. */
#ifndef VMM_KVM_SYSTEM_IOCTL_H
#define VMM_KVM_SYSTEM_IOCTL_H

#include <linux/miscdevice.h>

extern struct miscdevice vm_device;

#endif
