/* SPDX-License-Identifier: GPL-2.0-only */
/* The contents of a vCPU's VMCS: its controls, and the guest state that lives there. */
#ifndef VMM_VMX_VMCS_H
#define VMM_VMX_VMCS_H

#include <linux/kvm.h>
#include <asm/trapnr.h>

#include "vmm/x86/decode.h"
#include "vmm/vmx/vmx.h"

struct vcpu;

/* A segment's field, from the one of ES. */
#define SEGMENT_FIELD(es_field, segment) ((es_field) + 2 * (segment))

/* Delivering #DB or #AC can loop for ever without an interrupt window. #MC is the host's. */
#define ALWAYS_INTERCEPTED (BIT(X86_TRAP_DB) | BIT(X86_TRAP_AC) | BIT(X86_TRAP_MC))

struct vmcs_controls {
	u32 primary;
	u16 vpid; /* 0 for none */
};

/* Writes the fields that never change. vmcs_release() undoes it. */
void vmcs_setup(struct vcpu *vcpu);
void vmcs_release(struct vcpu *vcpu);

/* Writes the controls that follow from the intercepts and from the tracer. */
void vmcs_apply_intercepts(struct vcpu *vcpu);
u32 vmcs_logged_exceptions(const struct vcpu *vcpu);

static inline void vmcs_set_primary(struct vmcs_controls *known, u32 controls, bool on)
{
	u32 primary = on ? known->primary | controls : known->primary & ~controls;

	if (primary == known->primary)
		return;
	known->primary = primary;
	vmwrite(CPU_BASED_VM_EXEC_CONTROL, primary);
}

void vmcs_flush_guest_tlb(const struct vcpu *vcpu);

void segment_get(enum segment_id id, struct kvm_segment *segment);
void segment_set(enum segment_id id, const struct kvm_segment *segment);

/* dump.c: the whole VMCS, into the kernel's log. */
void vmcs_dump(const struct vcpu *vcpu, const char *why, u32 code);

enum code_mode guest_mode(const struct vcpu *vcpu);

static inline unsigned int guest_cpl(void)
{
	return VMX_AR_DPL(vmread(GUEST_SS_AR_BYTES));
}

/* The width of a register in the instructions that ignore the operand size. */
static inline u64 mode_mask(enum code_mode mode)
{
	return size_mask(mode == MODE_64 ? 8 : 4);
}

static inline u64 segment_base(enum segment_id id, enum code_mode mode)
{
	return mode == MODE_64 && id < SEG_FS ? 0 : vmread(SEGMENT_FIELD(GUEST_ES_BASE, id));
}

static inline u64 linear_address(enum segment_id id, u64 offset, enum code_mode mode)
{
	return (segment_base(id, mode) + offset) & mode_mask(mode);
}

#endif
