/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The state that the host and a guest share and that the CPU does not switch. It moves in pairs,
 * each as rarely as is safe:
 *
 *   host_load, host_unload    an ioctl: the VMCS is current
 *   (private to host.c)       until the thread is scheduled out: segments and syscall MSRs
 *   host_enter, host_leave    while interrupts are off: XCR0, DEBUGCTL and perf's MSRs
 */
#ifndef VMM_VMX_HOST_H
#define VMM_VMX_HOST_H

#include <linux/preempt.h>
#include <asm/desc_defs.h>

#include "vmm/vmx/vmx.h"

#define HOST_PERF_MSRS 8

/* The MSRs that instructions use, and that VMX does not switch. */
enum swapped_msr {
	SWAP_STAR,
	SWAP_LSTAR,
	SWAP_SYSCALL_MASK,
	SWAP_KERNEL_GS_BASE,
	SWAP_TSC_AUX,
	SWAPPED_MSRS,
};

struct host_state {
	struct preempt_notifier notifier;
	struct vmcs *vmcs;
	u64 ept_pointer; /* with the next, the tags of the guest's translations */
	u16 vpid;

	bool swapped; /* the CPU holds the guest's swapped MSRs and not the thread's segments */
	u64 msrs[SWAPPED_MSRS], guest_msrs[SWAPPED_MSRS];
	struct desc_ptr gdt, idt;
	u16 ldt, ds, es, fs, gs;

	u64 xcr0, debugctl;
	u64 cr3, cr4; /* as in the VMCS */

	/* What perf needs switched by the CPU itself, such as PEBS. One more is for RTIT_CTL. */
	int perf_offered, perf_count;
	struct vmx_msr_entry perf_guest[HOST_PERF_MSRS + 1], perf_host[HOST_PERF_MSRS + 1];
};

/* First. It makes the VMCS current, and goes with host_unload(). */
void host_setup(struct host_state *host, struct vmcs *vmcs, u64 ept_pointer);

void host_load(struct host_state *host);
void host_unload(struct host_state *host);

void host_enter(struct host_state *host, u64 guest_xcr0);
void host_leave(struct host_state *host, u64 guest_xcr0);

/* SWAPPED_MSRS for any other MSR. */
enum swapped_msr swapped_msr_of(u32 msr);

/* The guest's value. */
u64 host_swapped_msr_get(struct host_state *host, enum swapped_msr which);
void host_swapped_msr_set(struct host_state *host, enum swapped_msr which, u64 value);

/* The vector of the host interrupt that made the guest exit, with interrupts still off. */
u32 host_pending_vector(void);

#endif
