/* SPDX-License-Identifier: GPL-2.0-only */
/* The control device. include/ptvisor/control.h has the contracts. */
#ifndef VMM_SESSION_CONTROL_H
#define VMM_SESSION_CONTROL_H

#include <linux/miscdevice.h>

extern struct miscdevice control_device;

#endif
