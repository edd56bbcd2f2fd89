/* SPDX-License-Identifier: GPL-2.0-only */
/* Holds the current VMCS against the manual's rules of VM entry. The calls are for a section. */
#ifndef VMM_VMX_ENTRY_AUDIT_H
#define VMM_VMX_ENTRY_AUDIT_H

#include "vmm/x86/entry_check.h"

struct entry_audit {
	u32 before_entry; /* check_entries, as it was when the vCPU was made */

	/* Of the last entry that failed. */
	bool by_audit; /* the CPU was not asked */
	u32 code; /* the VM-instruction error, or the exit reason */
	struct entry_state state;
};

void entry_audit_init(struct entry_audit *audit);

/* False if the entry must fail. */
bool entry_audit_passes(struct entry_audit *audit);

/* After the CPU has refused an entry. */
void entry_audit_note_failure(struct entry_audit *audit, u32 code);

#endif
