/* SPDX-License-Identifier: GPL-2.0-only */
/* A /dev of a process's own, in which kvm is ptvisor's device. */
#ifndef TOOLS_LAUNCH_PRIVATE_DEV_H
#define TOOLS_LAUNCH_PRIVATE_DEV_H

/* For the caller, which must have only one thread, and its descendants. -1 after a message. */
int private_dev_enter(void);

#endif
