/* SPDX-License-Identifier: GPL-2.0-only */
/* A VM's file. */
#ifndef VMM_KVM_VM_IOCTL_H
#define VMM_KVM_VM_IOCTL_H

#include <linux/fs.h>

/* Its private data is the VM, to which it holds a reference. */
extern const struct file_operations vm_operations;

#endif
