// SPDX-License-Identifier: GPL-2.0-only
/*
 * TraceEn must go on with the entry and off with the exit, or the host would be in the trace. Newer
 * CPUs have VMX controls for that, and the MSR lists do it on the others. Everything is undone
 * after each exit, so that no other entry touches the host's PT.
 */
#include "vmm/flow/tracer_hard.h"

#include <linux/sizes.h>

#include "pt/machine.h"
#include "vmm/vmx/guest_cr.h"

static void set_controls(unsigned long field, u32 controls, bool on)
{
	vmwrite(field, on ? vmread(field) | controls : vmread(field) & ~controls);
}

static void switch_by_controls(u64 ctl, bool on)
{
	vmwrite(GUEST_IA32_RTIT_CTL, ctl);
	set_controls(VM_ENTRY_CONTROLS, VM_ENTRY_LOAD_IA32_RTIT_CTL, on);
	set_controls(VM_EXIT_CONTROLS, VM_EXIT_CLEAR_IA32_RTIT_CTL, on);
}

/* The exit also stores the value that the guest ran with, as a check. */
static void switch_by_lists(struct hard_tracer *tracer, u64 ctl, bool on)
{
	tracer->entry_load = (struct vmx_msr_entry){ PT_MSR_CTL, 0, ctl };
	tracer->exit_load = (struct vmx_msr_entry){ PT_MSR_CTL, 0, ctl & ~PT_CTL_TRACE_EN };
	vmwrite(VM_ENTRY_MSR_LOAD_ADDR, __pa(&tracer->entry_load));
	vmwrite(VM_EXIT_MSR_LOAD_ADDR, __pa(&tracer->exit_load));
	vmwrite(VM_EXIT_MSR_STORE_ADDR, __pa(&tracer->exit_store));
	vmwrite(VM_ENTRY_MSR_LOAD_COUNT, on);
	vmwrite(VM_EXIT_MSR_LOAD_COUNT, on);
	vmwrite(VM_EXIT_MSR_STORE_COUNT, on);
}

static void switch_with_guest(struct hard_tracer *tracer, u64 ctl, bool on)
{
	if (vmx_config.switches_rtit)
		switch_by_controls(ctl, on);
	else
		switch_by_lists(tracer, ctl, on);
}

/*
 * SDM, "Packet Decoding of RIP versus LIP". A far branch changes the base with no exit, and is seen
 * only if it leads to a page that may not yet be executed. So the code that changes bases all the
 * time is left out too: that of 16 bits, and the firmware's and loaders' in the same pages.
 */
bool tracer_hard_needs_no_base(struct vcpu_vmx *vmx, const struct guest_place *place)
{
	return place->mode != MODE_16 && !segment_base(&vmx->vmcs, SEG_CS, place->mode) &&
	       (place->ip >= SZ_1M || (guest_cr0(&vmx->vmcs) & X86_CR0_PG));
}

static void note_base(struct pt_stream *stream, struct vcpu_vmx *vmx)
{
	u32 base = segment_base(&vmx->vmcs, SEG_CS, guest_mode(&vmx->vmcs));

	if (base)
		stream_note_cs_base(stream, base, vmx->regs.rip);
}

bool tracer_hard_enter(struct hard_tracer *tracer, struct pt_stream *stream)
{
	if (!hard_enter(&stream->hard, machine_this_cpu())) {
		stream->obstacle = PTV_OBSTACLE_BUSY;
		engine_fail(&stream->engine);
		return false;
	}
	tracer->exit_store = (struct vmx_msr_entry){ .index = PT_MSR_CTL };
	switch_with_guest(tracer, stream->hard.regs.ctl, true);
	return true;
}

void tracer_hard_exit(struct hard_tracer *tracer, struct pt_stream *stream, struct vcpu_vmx *vmx,
		      bool entered)
{
	struct hard_unit *hard = &stream->hard;

	switch_with_guest(tracer, hard->regs.ctl, false);
	hard_exit(hard, machine_this_cpu());
	if (entered && !vmx_config.switches_rtit && tracer->exit_store.value != hard->regs.ctl)
		hard->regs.status |= PT_STATUS_ERROR;
	if (entered && stream_lacks_lip(stream))
		note_base(stream, vmx);
}
