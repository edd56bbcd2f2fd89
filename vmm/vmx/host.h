/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The state that the host and a guest share and that the CPU does not switch. It moves in pairs,
 * each as rarely as is safe:
 *
 *   host_load, host_unload    an ioctl: the VMCS is current
 *   (private to host.c)       until the thread is scheduled out: segments and syscall MSRs
 *   host_enter, host_leave    while interrupts are off: XCR0, DEBUGCTL and debug registers
 */
#ifndef VMM_VMX_HOST_H
#define VMM_VMX_HOST_H

#include <asm/desc_defs.h>

#include "vmm/cpu/msr.h"
#include "vmm/vmx/vmx.h"

#define HOST_PERF_MSRS 8

struct vcpu;

struct host_state {
	bool swapped; /* the CPU holds the guest's swapped MSRs and not the thread's segments */
	u64 msrs[SWAPPED_MSRS];
	struct desc_ptr gdt, idt;
	u16 ldt, ds, es, fs, gs;

	u64 xcr0, debugctl;
	u64 cr3, cr4; /* as in the VMCS */

	/* What perf needs switched by the CPU itself, such as PEBS. One more is for RTIT_CTL. */
	int perf_offered, perf_count;
	struct vmx_msr_entry perf_guest[HOST_PERF_MSRS + 1], perf_host[HOST_PERF_MSRS + 1];
};

void host_setup(struct vcpu *vcpu);

void host_load(struct vcpu *vcpu);
void host_unload(struct vcpu *vcpu);

void host_enter(struct vcpu *vcpu);
void host_leave(struct vcpu *vcpu);

u64 host_swapped_msr_get(struct vcpu *vcpu, enum swapped_msr which);
void host_swapped_msr_set(struct vcpu *vcpu, enum swapped_msr which, u64 value);

/* The vector of the host interrupt that made the guest exit, with interrupts still off. */
u32 host_pending_vector(void);

#endif
