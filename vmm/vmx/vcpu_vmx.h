/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The part of a vCPU that an entry and an exit touch. It belongs to the thread that runs the vCPU,
 * unless noted. That thread keeps the VMCS current, through preemption and migration, between
 * host_load() and host_unload().
 */
#ifndef VMM_VMX_VCPU_VMX_H
#define VMM_VMX_VCPU_VMX_H

#include <linux/wait.h>

#include "vmm/vmx/debug_regs.h"
#include "vmm/vmx/host.h"
#include "vmm/vmx/intercepts.h"
#include "vmm/vmx/memory.h"
#include "vmm/x86/events.h"

struct exit_info {
	u32 reason;
	u32 intr_info; /* of an exception or NMI exit */
	u64 qualification;
	u32 idt_vectoring; /* the event whose delivery the exit interrupted */
};

static inline bool exit_is_exception(const struct exit_info *exit, u8 vector)
{
	return (exit->intr_info & EVENT_IDENTITY) ==
	       (INTR_INFO_VALID_MASK | INTR_TYPE_HARD_EXCEPTION | vector);
}

struct vcpu_vmx {
	struct guest_regs regs;
	struct vcpu_events events;
	struct debug_regs debug;
	struct exit_info exit;
	struct guest_memory *memory; /* the VM's */

	struct vmcs vmcs;
	struct vmcs_controls controls;
	struct intercepts intercepts;
	struct host_state host;

	/* For any thread. */
	bool kicked, in_guest;
	wait_queue_head_t wait;
};

/* On zeros. After a 0, the VMCS is current until host_unload(). The second must follow any result. */
int vcpu_vmx_create(struct vcpu_vmx *vmx, struct guest_memory *memory, u64 tsc_offset);
void vcpu_vmx_free(struct vcpu_vmx *vmx);

/* From any context: makes the vCPU look at its events before it runs or sleeps any longer. */
void vcpu_kick(struct vcpu_vmx *vmx);

#endif
