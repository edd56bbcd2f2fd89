/* SPDX-License-Identifier: GPL-2.0-only */
/* One entry and its exit, in a section. It is inline, for every instruction here counts. */
#ifndef VMM_VMX_SWITCH_H
#define VMM_VMX_SWITCH_H

#include <linux/kvm_host.h>

#include "compat.h"
#include "vmm/vmx/vcpu_vmx.h"

/* Stands in exit.reason when VMLAUNCH or VMRESUME itself failed. */
#define REASON_INSTRUCTION_FAILED U32_MAX

/* False if the entry has failed already. */
static noinline __maybe_unused bool prepare_rare_entry(struct vcpu_vmx *vmx)
{
	const struct vcpu_events *events = &vmx->events;

	if (vmx->host.pebs_enable)
		host_quiesce_pebs(&vmx->host);

	/* SDM, "Checks on Guest Non-Register State": in a shadow, BS must agree with TF. */
	if (vmx->regs.interruptibility & SHADOWS)
		vmcs_set_pending_step(&vmx->vmcs, vmx->regs.rflags & X86_EFLAGS_TF);

	if (events->info) {
		vmwrite(VM_ENTRY_INTR_INFO_FIELD, events->info);
		vmwrite(VM_ENTRY_EXCEPTION_ERROR_CODE, events->error);
		vmwrite(VM_ENTRY_INSTRUCTION_LEN, events->length);
	}

	if (!vmx->audit.before_entry || entry_audit_passes(&vmx->audit))
		return true;
	vmx->exit.intr_info = 0;
	vmx->exit.reason = vmx->audit.code & VMX_EXIT_REASONS_FAILED_VMENTRY ?
				   vmx->audit.code :
				   REASON_INSTRUCTION_FAILED;
	return false;
}

static noinline __maybe_unused void note_failed_entry(struct vcpu_vmx *vmx)
{
	bool exited = vmx->exit.reason != REASON_INSTRUCTION_FAILED;

	entry_audit_note_failure(&vmx->audit,
				 exited ? vmx->exit.reason : vmread(VM_INSTRUCTION_ERROR));
}

static __always_inline void read_exit(struct vcpu_vmx *vmx)
{
	struct exit_info *exit = &vmx->exit;

	exit->qualification = vmread(EXIT_QUALIFICATION);
	exit->idt_vectoring = vmread(IDT_VECTORING_INFO_FIELD);
	exit->length = vmread(VM_EXIT_INSTRUCTION_LEN);
	vmx->regs.gprs[RSP] = vmread(GUEST_RSP);
	vmx->regs.rip = vmread(GUEST_RIP);
	vmx->regs.rflags = vmread(GUEST_RFLAGS);
	vmx->regs.interruptibility = vmread(GUEST_INTERRUPTIBILITY_INFO);
	vmx->entry_flags |= BIT(ENTRY_RESUMES_BIT);
}

/*
 * A CPU without a tick must be told when it runs a guest. For any other, the guest loop reports the
 * quiescent state only when the host wants the CPU, which saves a sixth of a short exit.
 */
static __always_inline bool switch_to_guest(struct vcpu_vmx *vmx)
{
	bool exited;

	if (context_tracking_enabled())
		guest_state_enter_irqoff();
	if (unlikely(vmx->regs.cr2 != native_read_cr2()))
		native_write_cr2(vmx->regs.cr2);
	exited = vmx_enter(vmx->regs.gprs, vmx->entry_flags, this_cpu_read(x86_spec_ctrl_current));
	vmx->regs.cr2 = native_read_cr2();
	return exited;
}

/* Returns whether the entry succeeded. */
static __always_inline bool enter_and_exit(struct vcpu_vmx *vmx)
{
	struct exit_info *exit = &vmx->exit;
	u32 reason, intr_info = 0;

	vmwrite(GUEST_RSP, vmx->regs.gprs[RSP]);
	vmwrite(GUEST_RIP, vmx->regs.rip);
	vmwrite(GUEST_RFLAGS, vmx->regs.rflags);
	vmwrite(GUEST_INTERRUPTIBILITY_INFO, vmx->regs.interruptibility);
	if (unlikely(vmx->events.info | (vmx->regs.interruptibility & SHADOWS) |
		     vmx->audit.before_entry | vmx->host.pebs_enable) &&
	    !prepare_rare_entry(vmx))
		return false;

	reason = likely(switch_to_guest(vmx)) ? vmread(VM_EXIT_REASON) : REASON_INSTRUCTION_FAILED;
	if (reason == EXIT_REASON_EXCEPTION_NMI)
		intr_info = vmread(VM_EXIT_INTR_INFO);
	if (context_tracking_enabled())
		guest_state_exit_irqoff();

	exit->reason = reason;
	exit->intr_info = intr_info;
	if (unlikely(reason & VMX_EXIT_REASONS_FAILED_VMENTRY)) {
		note_failed_entry(vmx);
		return false;
	}
	read_exit(vmx);
	return true;
}

#endif
