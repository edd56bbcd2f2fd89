/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest's control registers and EFER. */
#ifndef VMM_CPU_CR_H
#define VMM_CPU_CR_H

#include "vmm/x86/page_walk.h"

struct vcpu;

struct control_regs {
	u64 cr0, cr3, cr4, efer;
};

/* As the guest sees them. */
u64 guest_cr0(void);
u64 guest_cr4(void);

/* For user space and resets: any consistent combination. False, with no change, for any other. */
bool cr_set(struct vcpu *vcpu, const struct control_regs *regs);

/* WRMSR to EFER. False for #GP. */
bool cr_write_efer(struct vcpu *vcpu, u64 efer);

void cr_apply_intercepts(const struct vcpu *vcpu);
int cr_exit(struct vcpu *vcpu);
void cr_flush_tlb(struct vcpu *vcpu);

/* Whether this access would not have exited without the tracer's watch. */
bool cr_exit_is_for_watch(const struct vcpu *vcpu);

bool cr_is_pae_paging(const struct vcpu *vcpu);

/* How the guest translates addresses now, through this view of its memory. */
void cr_get_paging(const struct vcpu *vcpu, struct phys_memory *memory, struct paging *paging);

#endif
