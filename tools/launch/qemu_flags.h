/* SPDX-License-Identifier: GPL-2.0-only */
/* What QEMU needs in order to run on ptvisor. */
#ifndef TOOLS_LAUNCH_QEMU_FLAGS_H
#define TOOLS_LAUNCH_QEMU_FLAGS_H

#include <stdbool.h>

#define QEMU_ACCELERATOR "kvm,kernel-irqchip=split"
#define QEMU_MACHINE "smm=off"
#define QEMU_FLAGS "-accel " QEMU_ACCELERATOR " -M " QEMU_MACHINE

bool is_qemu(const char *path);

/* -1, after a message that says what to add, for a QEMU that would not run its guest on ptvisor. */
int qemu_check_flags(char *const argv[]);

#endif
