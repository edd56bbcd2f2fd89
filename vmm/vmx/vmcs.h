/* SPDX-License-Identifier: GPL-2.0-only */
/* The contents of a vCPU's VMCS: its controls, and the guest state that lives there. */
#ifndef VMM_VMX_VMCS_H
#define VMM_VMX_VMCS_H

#include <linux/kvm.h>
#include <asm/msr.h>

#include "vmm/vmx/vmx.h"
#include "vmm/x86/regs.h"

/* A segment's field, from the one of ES. */
#define SEGMENT_FIELD(es_field, segment) ((es_field) + 2 * (segment))

/* The controls that ask for an exit when the guest can take an event. */
#define WINDOWS (CPU_BASED_INTR_WINDOW_EXITING | CPU_BASED_NMI_WINDOW_EXITING)

struct vmcs_controls {
	u32 primary;
	u16 vpid; /* 0 for none */
};

/* Writes the fields that never change, but for the host's. vmcs_release() undoes it. */
void vmcs_setup(struct vmcs_controls *controls, u64 ept_pointer, u64 tsc_offset);
void vmcs_release(const struct vmcs_controls *controls);

static inline void vmcs_set_primary(struct vmcs_controls *known, u32 controls, bool on)
{
	u32 primary = on ? known->primary | controls : known->primary & ~controls;

	if (primary == known->primary)
		return;
	known->primary = primary;
	vmwrite(CPU_BASED_VM_EXEC_CONTROL, primary);
}

/* Whether the CPU owes the guest a single-step trap. */
void vmcs_set_pending_step(bool pending);

void segment_get(enum segment_id id, struct kvm_segment *segment);
void segment_set(enum segment_id id, const struct kvm_segment *segment);

enum code_mode guest_mode(const struct guest_regs *regs);

static inline u64 guest_tsc(void)
{
	return rdtsc() + vmread(TSC_OFFSET);
}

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
