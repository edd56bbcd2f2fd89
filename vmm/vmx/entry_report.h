/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells the kernel's log why the CPU refused an entry. */
#ifndef VMM_VMX_ENTRY_REPORT_H
#define VMM_VMX_ENTRY_REPORT_H

#include "vmm/vmx/cached_vmcs.h"

/* After the section. Returns the code for KVM_EXIT_FAIL_ENTRY. */
u32 entry_report(struct cached_vmcs *vmcs, bool instruction_failed, u32 pid, u32 vcpu_id);

#endif
