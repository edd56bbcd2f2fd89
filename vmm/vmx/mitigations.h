/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What keeps a guest from speculating into the host and into other guests. It follows the choices
 * that the kernel made at boot. entry.S has the steps that must lie between the last return and the
 * entry, or between the exit and the first return.
 */
#ifndef VMM_VMX_MITIGATIONS_H
#define VMM_VMX_MITIGATIONS_H

#include <linux/preempt.h>

#include "vmm/vmx/entry_flags.h"

struct mitigations {
	u32 entry_flags;
	bool per_section; /* the functions below have anything to do */
	bool flush_l1d, between_guests;
};

extern struct mitigations mitigations;

void mitigations_init(void);
void mitigations_exit(void);

/* Whose branches a CPU's predictors have seen, from one vCPU's point of view. */
struct predictor_guard {
	struct preempt_notifier notifier;
	unsigned long switches; /* of the thread, at its last section */
	bool owed; /* a guest of KVM may run on this CPU next, and no barrier has followed ours */
};

/* Around KVM_RUN, if per_section is set. */
void mitigations_begin_run(struct predictor_guard *guard);
void mitigations_end_run(struct predictor_guard *guard);

/* At the start of a section, likewise. beside_kvm: a VMCS of KVM's is current on this CPU. */
void mitigations_enter(struct predictor_guard *guard, bool moved, bool beside_kvm);

#endif
