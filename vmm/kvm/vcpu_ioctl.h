/* SPDX-License-Identifier: GPL-2.0-only */
/* A vCPU's file. */
#ifndef VMM_KVM_VCPU_IOCTL_H
#define VMM_KVM_VCPU_IOCTL_H

#include <linux/fs.h>

/* Its private data is the vCPU, and it holds a reference to the VM. */
extern const struct file_operations vcpu_operations;

#endif
