/* SPDX-License-Identifier: GPL-2.0-only */
/* The state that the host and a guest share, and that an entry and an exit do not switch. */
#ifndef VMM_VMX_HOST_H
#define VMM_VMX_HOST_H

#include <asm/desc_defs.h>

#include "vmm/vmx/cached_vmcs.h"

/* The MSRs that instructions use. */
enum swapped_msr {
	SWAP_STAR,
	SWAP_LSTAR,
	SWAP_SYSCALL_MASK,
	SWAP_KERNEL_GS_BASE,
	SWAP_TSC_AUX,
	SWAPPED_MSRS,
};

struct host_state {
	/* As found at the start of the section. The MSRs may be those of a guest of KVM. */
	u64 msrs[SWAPPED_MSRS];
	u64 debugctl, test_ctrl;
	u64 pebs_enable; /* while it is not 0, each entry needs host_quiesce_pebs() */
	u16 ldt, ds, es, fs, gs;

	u64 guest_msrs[SWAPPED_MSRS];
	bool allows_split_locks; /* for the next section only */

	struct desc_ptr gdt, idt;
	u64 cr3, cr4, fs_base, perf_global_ctrl; /* as in the VMCS */
};

/* Writes the host's fields that never change. */
void host_setup(struct host_state *host, struct cached_vmcs *vmcs);

/* In a section. The first comes before host_enter() on each new CPU. */
void host_arrive(struct host_state *host, int cpu);
void host_enter(struct host_state *host, u64 cr4);
void host_leave(struct host_state *host);
void host_quiesce_pebs(struct host_state *host);

/* SWAPPED_MSRS for any other MSR. */
enum swapped_msr swapped_msr_of(u32 msr);

/* The guest's value, which is in the CPU during a section. */
u64 host_swapped_msr_get(struct host_state *host, enum swapped_msr which, bool in_section);
void host_swapped_msr_set(struct host_state *host, enum swapped_msr which, u64 value,
			  bool in_section);

/* The vector of the host interrupt that made the guest exit, with interrupts still off. */
u32 host_pending_vector(void);

/* entry.S. Returns false if the instruction failed, and true after an exit. */
bool vmx_enter(u64 *gprs, u32 flags, u64 host_spec_ctrl);
void vmx_exit_point(void);

#endif
