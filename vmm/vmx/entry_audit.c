// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/entry_audit.h"

#include <linux/module.h>

#include "compat.h"
#include "vmm/vmx/config.h"
#include "vmm/vmx/instructions.h"

#define LEAF_ADDRESS_BITS 0x80000008

static bool check_entries;
module_param(check_entries, bool, 0644);
MODULE_PARM_DESC(check_entries, "Check each entry of a new vCPU by the manual's rules (slow)");

static const struct {
	enum entry_input input;
	u32 number;
} msrs[] = {
	{ IN_IA32_VMX_BASIC, MSR_IA32_VMX_BASIC },
	{ IN_IA32_VMX_PINBASED_CTLS, MSR_IA32_VMX_TRUE_PINBASED_CTLS },
	{ IN_IA32_VMX_PROCBASED_CTLS, MSR_IA32_VMX_TRUE_PROCBASED_CTLS },
	{ IN_IA32_VMX_PROCBASED_CTLS2, MSR_IA32_VMX_PROCBASED_CTLS2 },
	{ IN_IA32_VMX_PROCBASED_CTLS3, MSR_IA32_VMX_PROCBASED_CTLS3 },
	{ IN_IA32_VMX_EXIT_CTLS, MSR_IA32_VMX_TRUE_EXIT_CTLS },
	{ IN_IA32_VMX_ENTRY_CTLS, MSR_IA32_VMX_TRUE_ENTRY_CTLS },
	{ IN_IA32_VMX_MISC, MSR_IA32_VMX_MISC },
	{ IN_IA32_VMX_CR0_FIXED0, MSR_IA32_VMX_CR0_FIXED0 },
	{ IN_IA32_VMX_CR0_FIXED1, MSR_IA32_VMX_CR0_FIXED1 },
	{ IN_IA32_VMX_CR4_FIXED0, MSR_IA32_VMX_CR4_FIXED0 },
	{ IN_IA32_VMX_CR4_FIXED1, MSR_IA32_VMX_CR4_FIXED1 },
	{ IN_IA32_VMX_EPT_VPID_CAP, MSR_IA32_VMX_EPT_VPID_CAP },
	{ IN_IA32_VMX_VMFUNC, MSR_IA32_VMX_VMFUNC },
	{ IN_CURRENT_EFER, MSR_EFER },
};

void entry_audit_init(struct entry_audit *audit)
{
	audit->before_entry = READ_ONCE(check_entries);
}

static bool field_exists(unsigned long field)
{
	asm goto("vmread %0, %%rax; jbe %l[absent]" : : "r"(field) : "rax", "cc" : absent);
	return true;
absent:
	return false;
}

static void learn_cpu(struct entry_state *state)
{
	u32 widths = cpuid_eax(LEAF_ADDRESS_BITS);
	u64 value;

	for (unsigned int i = 0; i < ARRAY_SIZE(msrs); i++)
		if (!rdmsrq_safe(msrs[i].number, &value))
			entry_give(state, msrs[i].input, value);
	entry_give(state, IN_PHYSICAL_ADDRESS_BITS, (u8)widths);
	entry_give(state, IN_LINEAR_ADDRESS_BITS, (u8)(widths >> 8));
	for (enum entry_input field = 0; field < ENTRY_FIELD_COUNT; field++)
		if (field_exists(entry_inputs[field].encoding))
			entry_set_add(&state->known, field);
}

static void read_state(struct entry_state *state)
{
	struct entry_input_set known;

	if (!entry_set_has(&state->known, IN_IA32_VMX_BASIC))
		learn_cpu(state);
	known = state->known;
#define READ_FIELD(name, encoding, of_host)   \
	if (entry_set_has(&known, IN_##name)) \
		state->values[IN_##name] = vmread(encoding);
	ENTRY_FIELDS(READ_FIELD)
#undef READ_FIELD
	if (vmx_config.switches_rtit)
		entry_give(state, IN_CURRENT_RTIT_CTL, __rdmsr(MSR_IA32_RTIT_CTL));
}

/* A client can ask for an exception whose error code does not fit. All else of these is ours. */
static void warn_of_own_bug(struct entry_observer *observer, const struct entry_finding *finding)
{
	if (finding->verdict != ENTRY_BROKEN || finding->class == ENTRY_GUEST_STATE)
		return;
	WARN_ONCE(strcmp(finding->rule, "error-code-unwanted") &&
			  strcmp(finding->rule, "error-code-by-vector"),
		  "ptvisor: an entry breaks the rule %s\n", finding->rule);
}

bool entry_audit_passes(struct entry_audit *audit)
{
	static const u32 codes[ENTRY_CLASS_COUNT] = {
		[ENTRY_CONTROLS] = VMXERR_ENTRY_INVALID_CONTROL_FIELD,
		[ENTRY_HOST_STATE] = VMXERR_ENTRY_INVALID_HOST_STATE_FIELD,
		[ENTRY_GUEST_STATE] = VMX_EXIT_REASONS_FAILED_VMENTRY | EXIT_REASON_INVALID_STATE,
	};
	struct entry_observer observer = { warn_of_own_bug };

	read_state(&audit->state);
	for (enum entry_class kind = 0; kind < ENTRY_CLASS_COUNT; kind++) {
		if (entry_passes(&audit->state, kind) ||
		    !entry_check(&audit->state, kind, &observer))
			continue;
		audit->by_audit = true;
		audit->code = codes[kind];
		return false;
	}
	return true;
}

void entry_audit_note_failure(struct entry_audit *audit, u32 code)
{
	audit->by_audit = false;
	audit->code = code;
	read_state(&audit->state);
}
