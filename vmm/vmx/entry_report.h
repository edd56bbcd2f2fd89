/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells the kernel's log why an entry failed. */
#ifndef VMM_VMX_ENTRY_REPORT_H
#define VMM_VMX_ENTRY_REPORT_H

#include "vmm/vmx/cached_vmcs.h"
#include "vmm/vmx/entry_audit.h"

/* After the section. */
void entry_report(struct cached_vmcs *vmcs, const struct entry_audit *audit, u32 pid, u32 vcpu_id);

#endif
