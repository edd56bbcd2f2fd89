/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows a VMCS that the CPU refused. */
#ifndef VMM_VMX_DUMP_H
#define VMM_VMX_DUMP_H

#include <linux/types.h>

/* The current one, into the kernel's log. */
void vmcs_dump(u32 pid, u32 vcpu_id, const char *why, u32 code);

#endif
