// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/entry_report.h"

#include <linux/ratelimit.h>

#include "vmm/vmx/vmcs.h"

#define FIELD(name)         \
	{                   \
		name, #name \
	}

static const struct {
	u32 encoding;
	const char *name;
} fields[] = {
	FIELD(VM_EXIT_REASON),
	FIELD(EXIT_QUALIFICATION),
	FIELD(VM_INSTRUCTION_ERROR),
	FIELD(GUEST_RIP),
	FIELD(GUEST_RSP),
	FIELD(GUEST_RFLAGS),
	FIELD(GUEST_CR0),
	FIELD(CR0_READ_SHADOW),
	FIELD(GUEST_CR3),
	FIELD(GUEST_CR4),
	FIELD(CR4_READ_SHADOW),
	FIELD(GUEST_IA32_EFER),
	FIELD(GUEST_IA32_PAT),
	FIELD(GUEST_GDTR_BASE),
	FIELD(GUEST_GDTR_LIMIT),
	FIELD(GUEST_IDTR_BASE),
	FIELD(GUEST_IDTR_LIMIT),
	FIELD(GUEST_PDPTR0),
	FIELD(GUEST_PDPTR1),
	FIELD(GUEST_PDPTR2),
	FIELD(GUEST_PDPTR3),
	FIELD(GUEST_DR7),
	FIELD(GUEST_PENDING_DBG_EXCEPTIONS),
	FIELD(GUEST_INTERRUPTIBILITY_INFO),
	FIELD(VM_ENTRY_INTR_INFO_FIELD),
	FIELD(VM_ENTRY_EXCEPTION_ERROR_CODE),
	FIELD(VM_ENTRY_INSTRUCTION_LEN),
	FIELD(PIN_BASED_VM_EXEC_CONTROL),
	FIELD(CPU_BASED_VM_EXEC_CONTROL),
	FIELD(SECONDARY_VM_EXEC_CONTROL),
	FIELD(VM_ENTRY_CONTROLS),
	FIELD(VM_EXIT_CONTROLS),
	FIELD(EXCEPTION_BITMAP),
};

static void dump_segment(struct cached_vmcs *vmcs, enum segment_id id)
{
	static const char *const names[] = { "ES", "CS", "SS", "DS", "FS", "GS", "LDTR", "TR" };
	struct kvm_segment s;

	segment_get(vmcs, id, &s);
	pr_err("  %-4s 0x%04x base 0x%016llx limit 0x%08x type 0x%x DPL %u%s%s%s%s%s\n", names[id],
	       s.selector, s.base, s.limit, s.type, s.dpl, s.s ? "" : " system", s.l ? " L" : "",
	       s.db ? " D/B" : "", s.g ? " G" : "", s.unusable ? " unusable" : "");
}

/* The host's fields stay out: they are kernel addresses, and any caller can cause a dump. */
u32 entry_report(struct cached_vmcs *vmcs, bool instruction_failed, u32 pid, u32 vcpu_id)
{
	static DEFINE_RATELIMIT_STATE(limit, 10 * HZ, 2);
	u64 values[ARRAY_SIZE(fields)] = { 0 };
	u32 code = 0;

	local_irq_disable();
	if (vmcs_load(vmcs)) {
		code = vmread(instruction_failed ? VM_INSTRUCTION_ERROR : VM_EXIT_REASON);
		for (unsigned int i = 0; i < ARRAY_SIZE(fields); i++)
			values[i] = vmread(fields[i].encoding);
		vmcs_unload(vmcs, FIELDS_ALL);
	}
	local_irq_enable();
	if (!__ratelimit(&limit))
		return code;

	pr_err("VM entry failed for vCPU %u of process %u: %s (%u)\n", vcpu_id, pid,
	       instruction_failed ? "invalid controls or host state" : "invalid guest state",
	       (u16)code);
	for (unsigned int i = 0; i < ARRAY_SIZE(fields); i++)
		pr_err("  %-30s 0x%llx\n", fields[i].name, values[i]);
	for (enum segment_id id = SEG_ES; id <= SEG_TR; id++)
		dump_segment(vmcs, id);
	return code;
}
