// SPDX-License-Identifier: GPL-2.0-only
/* The numbers here are the manual's, and none is taken from the checker's own names. */
#include <stdio.h>

#include "seeded.h"
#include "unit.h"
#include "vmm/x86/entry_check.h"

#define IN_PIN IN_PIN_BASED_VM_EXEC_CONTROL
#define IN_PRIMARY IN_CPU_BASED_VM_EXEC_CONTROL
#define IN_SECONDARY IN_SECONDARY_VM_EXEC_CONTROL
#define IN_TERTIARY IN_TERTIARY_VM_EXEC_CONTROL
#define IN_ON_ENTRY IN_VM_ENTRY_CONTROLS
#define IN_ON_EXIT IN_VM_EXIT_CONTROLS
#define IN_EVENT IN_VM_ENTRY_INTR_INFO_FIELD
#define IN_ACTIVITY IN_GUEST_ACTIVITY_STATE
#define IN_BLOCKING IN_GUEST_INTERRUPTIBILITY_INFO
#define IN_PENDING IN_GUEST_PENDING_DBG_EXCEPTIONS

#define MAX_FINDINGS 320

/* APICV is LONG with all of the APIC's virtualization, and HOST_32 is PAE under a 32-bit host. */
enum setting {
	REAL,
	V86,
	PROTECTED,
	PAE,
	LONG,
	APICV,
	HOST_32,
	SETTINGS
};

static const u64 real_mode[ENTRY_INPUT_COUNT] = {
	[IN_IA32_VMX_BASIC] = 0xda040000000004,
	[IN_IA32_VMX_PINBASED_CTLS] = 0xff00000016,
	[IN_IA32_VMX_PROCBASED_CTLS] = 0xfffbfffe04006172,
	[IN_IA32_VMX_PROCBASED_CTLS2] = 0xdfffffff00000000,
	[IN_IA32_VMX_PROCBASED_CTLS3] = 0x1f,
	[IN_IA32_VMX_EXIT_CTLS] = 0xffffffff00036dfb,
	[IN_IA32_VMX_EXIT_CTLS2] = 0x8,
	[IN_IA32_VMX_ENTRY_CTLS] = 0x7fffff000011fb,
	[IN_IA32_VMX_MISC] = 0x7004c1e7,
	[IN_IA32_VMX_CR0_FIXED0] = 0x80000021,
	[IN_IA32_VMX_CR0_FIXED1] = 0xffffffff,
	[IN_IA32_VMX_CR4_FIXED0] = 0x2000,
	[IN_IA32_VMX_CR4_FIXED1] = 0x100f72fff,
	[IN_IA32_VMX_EPT_VPID_CAP] = 0xf0106734141,
	[IN_IA32_VMX_VMFUNC] = 1,
	[IN_PHYSICAL_ADDRESS_BITS] = 39,
	[IN_LINEAR_ADDRESS_BITS] = 48,
	[IN_VALID_DEBUGCTL] = 0xffc3,
	[IN_VALID_PERF_GLOBAL_CTRL] = 0x70000000f,
	[IN_VALID_RTIT_CTL] = 0xff0f7bef8f,
	[IN_CURRENT_EFER] = 0xd01,
	[IN_CURRENT_VMCS] = 0x7000,
	[IN_LINKED_VMCS_HEADER] = 4,

	[IN_PIN] = 0x3f,
	[IN_PRIMARY] = 0x96026172,
	[IN_SECONDARY] = 0xa2,
	[IN_ON_EXIT] = 0x2befff,
	[IN_ON_ENTRY] = 0xd1ff,
	[IN_VIRTUAL_PROCESSOR_ID] = 1,
	[IN_MSR_BITMAP] = 0x123456000,
	[IN_EPT_POINTER] = 0x12345701e,
	[IN_VMCS_LINK_POINTER] = ~0ULL,

	[IN_HOST_CR0] = 0x80050033,
	[IN_HOST_CR3] = 0x123458001,
	[IN_HOST_CR4] = 0x3726e0,
	[IN_HOST_RIP] = 0xffffffffc0001234,
	[IN_HOST_CS_SELECTOR] = 0x10,
	[IN_HOST_SS_SELECTOR] = 0x18,
	[IN_HOST_TR_SELECTOR] = 0x40,
	[IN_HOST_FS_BASE] = 0x7fffffff0000,
	[IN_HOST_GS_BASE] = 0xffff888000000000,
	[IN_HOST_IA32_PAT] = 0x407050600070106,
	[IN_HOST_IA32_EFER] = 0xd01,

	[IN_GUEST_CR0] = 0x30,
	[IN_GUEST_CR4] = 0x2000,
	[IN_GUEST_DR7] = 0x400,
	[IN_GUEST_RIP] = 0xfff0,
	[IN_GUEST_RFLAGS] = 0x202,
	[IN_GUEST_IA32_PAT] = 0x7040600070406,
	[IN_GUEST_LDTR_AR_BYTES] = 0x82,
	[IN_GUEST_TR_AR_BYTES] = 0x8b,
	[IN_GUEST_TR_LIMIT] = 0x67,
	[IN_GUEST_GDTR_LIMIT] = 0xffff,
	[IN_GUEST_PDPTR0] = 0x2001,
};

static void set_segments(u64 *values, u16 selector, u32 base, u32 limit, u32 data, u32 code)
{
	for (int i = 0; i < 6; i++) {
		values[IN_GUEST_ES_SELECTOR + i] = selector;
		values[IN_GUEST_ES_BASE + i] = base;
		values[IN_GUEST_ES_LIMIT + i] = limit;
		values[IN_GUEST_ES_AR_BYTES + i] = data;
	}
	values[IN_GUEST_CS_AR_BYTES] = code;
}

static struct entry_state valid_state(enum setting setting)
{
	struct entry_state state = {};
	u64 *values = state.values;

	for (int i = 0; i < ENTRY_INPUT_COUNT; i++)
		entry_give(&state, i, real_mode[i]);
	set_segments(values, 0xf000, 0xffff0000, 0xffff, 0x93, 0x9b);
	if (setting >= V86)
		values[IN_GUEST_CR0] |= 1;
	if (setting == V86) {
		values[IN_GUEST_RFLAGS] |= 0x20000;
		set_segments(values, 0x1234, 0x12340, 0xffff, 0xf3, 0xf3);
	}
	if (setting >= PROTECTED)
		set_segments(values, 0x10, 0, 0xffffffff, 0xc093, 0xc09b);
	if (setting >= PAE) {
		values[IN_GUEST_CR0] |= 0x80000000;
		values[IN_GUEST_CR4] |= 0x20;
	}
	if (setting == LONG || setting == APICV) {
		values[IN_ON_ENTRY] |= 0x200;
		values[IN_GUEST_IA32_EFER] = 0xd01;
		values[IN_GUEST_CS_AR_BYTES] = 0xa09b;
		values[IN_GUEST_RIP] = 0xffffffff81000000;
	}
	if (setting == APICV) {
		values[IN_PIN] |= 0x80;
		values[IN_PRIMARY] |= 0x200000;
		values[IN_SECONDARY] |= 0x310;
		values[IN_TERTIARY] |= 0x10;
	}
	if (setting == HOST_32) {
		values[IN_ON_EXIT] &= ~0x200;
		values[IN_CURRENT_EFER] = values[IN_HOST_IA32_EFER] = 0;
		values[IN_HOST_CR4] = 0x2000;
		values[IN_HOST_RIP] = 0xc0001234;
	}
	return state;
}

/* clang-format off */
#define SET(input, bits) { IN_##input, 0, bits }
#define CLEAR(input, bits) { IN_##input, bits, 0 }
#define PUT(input, value) { IN_##input, ~0ULL, value }
/* clang-format on */

/* Each breaks its rule and no other. Those without a rule stay just inside one. */
static const struct example {
	const char *rule;
	enum setting setting;
	struct {
		enum entry_input input;
		u64 clear, set;
	} changes[3];
} examples[] = {
	{ "pin-controls", LONG, { CLEAR(PIN, 0x2) } },
	{ "pin-controls", LONG, { SET(PIN, 0x100) } },
	{ "primary-controls", LONG, { SET(PRIMARY, 0x1) } },
	{ "secondary-controls", LONG, { SET(SECONDARY, 0x20000000) } },
	{ NULL,
	  PROTECTED,
	  { CLEAR(PRIMARY, 0x80000000), PUT(SECONDARY, 0xffffffff), SET(GUEST_CR0, 0x80000000) } },
	{ "tertiary-controls", LONG, { SET(TERTIARY, 0x100) } },
	{ "cr3-targets", LONG, { PUT(CR3_TARGET_COUNT, 5) } },
	{ NULL, LONG, { PUT(CR3_TARGET_COUNT, 4) } },
	{ "io-bitmap", LONG, { SET(IO_BITMAP_A, 0x800) } },
	{ "io-bitmap", LONG, { PUT(IO_BITMAP_B, BIT(39)) } },
	{ "msr-bitmap", LONG, { SET(MSR_BITMAP, 0x1) } },
	{ NULL, LONG, { PUT(MSR_BITMAP, BIT(38)) } },
	{ "virtual-nmis", LONG, { CLEAR(PIN, 0x8) } },
	{ "nmi-window", LONG, { CLEAR(PIN, 0x20), SET(PRIMARY, 0x400000) } },
	{ "vpid", LONG, { PUT(VIRTUAL_PROCESSOR_ID, 0) } },
	{ "vm-functions", LONG, { SET(SECONDARY, 0x2000), PUT(VM_FUNCTION_CONTROL, 2) } },
	{ "shadowing-bitmap", LONG, { SET(SECONDARY, 0x4000), PUT(VMWRITE_BITMAP, 8) } },
	{ "pt-in-use", LONG, { SET(ON_ENTRY, 0x40000), PUT(CURRENT_RTIT_CTL, 1) } },
	{ "pt-switching", LONG, { SET(SECONDARY, 0x1000000), SET(ON_ENTRY, 0x40000) } },
	{ NULL,
	  LONG,
	  { SET(SECONDARY, 0x1000000), SET(ON_ENTRY, 0x40000), SET(ON_EXIT, 0x2000000) } },
	{ "tsc-multiplier", LONG, { SET(SECONDARY, 0x2000000) } },
	{ "virtual-apic-page", APICV, { PUT(VIRTUAL_APIC_PAGE_ADDR, 0x80) } },
	{ "tpr-threshold", LONG, { SET(PRIMARY, 0x200000), PUT(TPR_THRESHOLD, 16) } },
	{ NULL, APICV, { PUT(TPR_THRESHOLD, 17) } },
	{ "tpr-below-threshold",
	  LONG,
	  { SET(PRIMARY, 0x200000), PUT(TPR_THRESHOLD, 3), PUT(VIRTUAL_APIC_TPR, 0x2f) } },
	{ NULL,
	  LONG,
	  { SET(PRIMARY, 0x200000), PUT(TPR_THRESHOLD, 3), PUT(VIRTUAL_APIC_TPR, 0x30) } },
	{ "apic-access-page", LONG, { SET(SECONDARY, 0x1), PUT(APIC_ACCESS_ADDR, 0x10) } },
	{ "needs-tpr-shadow", APICV, { CLEAR(PRIMARY, 0x200000) } },
	{ "needs-tpr-shadow", LONG, { SET(TERTIARY, 0x10) } },
	{ "x2apic-and-accesses", APICV, { SET(SECONDARY, 0x1) } },
	{ "virtual-interrupts", APICV, { CLEAR(PIN, 0x1) } },
	{ "posted-delivery", APICV, { CLEAR(SECONDARY, 0x200) } },
	{ "posted-acknowledge", APICV, { CLEAR(ON_EXIT, 0x8000) } },
	{ "posted-vector", APICV, { PUT(POSTED_INTR_NV, 0x100) } },
	{ "posted-descriptor", APICV, { PUT(POSTED_INTR_DESC_ADDR, 0x20) } },
	{ "pid-pointer-table", APICV, { PUT(PID_POINTER_TABLE, 4) } },
	{ "pid-pointer-table",
	  APICV,
	  { PUT(PID_POINTER_TABLE, 0x7ffffffff8), PUT(LAST_PID_POINTER_INDEX, 1) } },
	{ "ept-memory-type", LONG, { CLEAR(EPT_POINTER, 0x2) } },
	{ "ept-memory-type", LONG, { CLEAR(IA32_VMX_EPT_VPID_CAP, 0x4000) } },
	{ NULL, LONG, { CLEAR(EPT_POINTER, 0x7) } },
	{ "ept-levels", LONG, { PUT(EPT_POINTER, 0x5016) } },
	{ "ept-levels", LONG, { PUT(EPT_POINTER, 0x5026) } },
	{ NULL, LONG, { PUT(EPT_POINTER, 0x5026), SET(IA32_VMX_EPT_VPID_CAP, 0x80) } },
	{ "ept-accessed-dirty",
	  LONG,
	  { SET(EPT_POINTER, 0x40), CLEAR(IA32_VMX_EPT_VPID_CAP, 0x200000) } },
	{ NULL, LONG, { SET(EPT_POINTER, 0x40) } },
	{ "ept-shadow-stacks", LONG, { SET(EPT_POINTER, 0x80) } },
	{ "ept-reserved", LONG, { SET(EPT_POINTER, 0x100) } },
	{ "ept-reserved", LONG, { SET(EPT_POINTER, BIT(39)) } },
	{ "unrestricted-needs-ept", LONG, { CLEAR(SECONDARY, 0x2) } },
	{ "secondary-needs-ept", LONG, { PUT(SECONDARY, 0x20000) } },
	{ "tertiary-needs-ept", LONG, { PUT(SECONDARY, 0), PUT(TERTIARY, 0x4) } },
	{ "switching-needs-ept", LONG, { PUT(SECONDARY, 0x2000), PUT(VM_FUNCTION_CONTROL, 1) } },
	{ "eptp-list",
	  LONG,
	  { SET(SECONDARY, 0x2000), PUT(VM_FUNCTION_CONTROL, 1), PUT(EPTP_LIST_ADDRESS, 8) } },
	{ "pml-page", LONG, { SET(SECONDARY, 0x20000), PUT(PML_ADDRESS, 8) } },
	{ "sub-page-table", LONG, { SET(SECONDARY, 0x800000), PUT(SPP_TABLE_POINTER, 8) } },
	{ "ve-page", LONG, { SET(SECONDARY, 0x40000), PUT(VE_INFORMATION_ADDRESS, 8) } },
	{ "hlat-pointer", LONG, { SET(TERTIARY, 0x2), PUT(HLAT_POINTER, 0x20) } },
	{ NULL, LONG, { SET(TERTIARY, 0x2), PUT(HLAT_POINTER, 0x18) } },
	{ "exit-controls", LONG, { CLEAR(ON_EXIT, 0x1) } },
	{ "secondary-exit-controls",
	  LONG,
	  { SET(ON_EXIT, 0x80000000), PUT(SECONDARY_VM_EXIT_CONTROLS, 0x1) } },
	{ "save-timer", LONG, { SET(ON_EXIT, 0x400000) } },
	{ "exit-store-list",
	  LONG,
	  { PUT(VM_EXIT_MSR_STORE_COUNT, 1), PUT(VM_EXIT_MSR_STORE_ADDR, 8) } },
	{ "exit-load-list",
	  LONG,
	  { PUT(VM_EXIT_MSR_LOAD_COUNT, 2), PUT(VM_EXIT_MSR_LOAD_ADDR, 0x7ffffffff0) } },
	{ NULL,
	  LONG,
	  { PUT(VM_EXIT_MSR_LOAD_COUNT, 1), PUT(VM_EXIT_MSR_LOAD_ADDR, 0x7ffffffff0) } },
	{ "entry-controls", LONG, { SET(ON_ENTRY, 0x80000000) } },
	{ "event-type", LONG, { PUT(EVENT, 0x80000100) } },
	{ "event-type", LONG, { PUT(EVENT, 0x80000700), CLEAR(IA32_VMX_PROCBASED_CTLS, BIT(59)) } },
	{ NULL, LONG, { PUT(EVENT, 0x7fffffff) } },
	{ "nmi-vector", LONG, { PUT(EVENT, 0x80000203) } },
	{ "exception-vector", LONG, { PUT(EVENT, 0x80000320) } },
	{ "other-vector", LONG, { PUT(EVENT, 0x80000701) } },
	{ NULL, LONG, { PUT(EVENT, 0x80000701), SET(GUEST_CR4, BIT(32)) } },
	{ "error-code-unwanted", REAL, { PUT(EVENT, 0x80000b0d) } },
	{ "error-code-unwanted", LONG, { PUT(EVENT, 0x80000820) } },
	{ NULL, REAL, { PUT(EVENT, 0x8000030d) } },
	{ "error-code-by-vector", LONG, { PUT(EVENT, 0x8000030d) } },
	{ "error-code-by-vector", LONG, { PUT(EVENT, 0x80000b06) } },
	{ NULL, LONG, { PUT(EVENT, 0x80000b15), SET(IA32_VMX_BASIC, BIT(56)) } },
	{ "event-reserved", LONG, { PUT(EVENT, 0x80001202) } },
	{ "event-nested", LONG, { PUT(EVENT, 0x80002306) } },
	{ NULL, LONG, { PUT(EVENT, 0x80002306), SET(IA32_VMX_BASIC, BIT(58)) } },
	{ "error-code-size",
	  LONG,
	  { PUT(EVENT, 0x80000b0e), PUT(VM_ENTRY_EXCEPTION_ERROR_CODE, 0x10000) } },
	{ NULL, LONG, { PUT(EVENT, 0x80000b0e), PUT(VM_ENTRY_EXCEPTION_ERROR_CODE, 0xffff) } },
	{ "instruction-too-long",
	  LONG,
	  { PUT(EVENT, 0x80000480), PUT(VM_ENTRY_INSTRUCTION_LEN, 16) } },
	{ "instruction-empty", LONG, { PUT(EVENT, 0x80000603), CLEAR(IA32_VMX_MISC, 0x40000000) } },
	{ NULL, LONG, { PUT(EVENT, 0x80000501) } },
	{ "entry-load-list",
	  LONG,
	  { PUT(VM_ENTRY_MSR_LOAD_COUNT, 1), PUT(VM_ENTRY_MSR_LOAD_ADDR, BIT(52)) } },
	{ "smm-controls", LONG, { SET(ON_ENTRY, 0x800) } },
	{ "host-cr0", LONG, { CLEAR(HOST_CR0, 0x20) } },
	{ NULL, LONG, { SET(HOST_CR0, 0x20000000), CLEAR(IA32_VMX_CR0_FIXED1, 0x60000000) } },
	{ "host-cr4", LONG, { CLEAR(HOST_CR4, 0x2000) } },
	{ "host-cet-needs-wp", LONG, { SET(HOST_CR4, 0x800000), CLEAR(HOST_CR0, 0x10000) } },
	{ "host-cr3", LONG, { SET(HOST_CR3, BIT(63)) } },
	{ "host-sysenter", LONG, { PUT(HOST_IA32_SYSENTER_EIP, BIT(47)) } },
	{ "host-perf", LONG, { SET(ON_EXIT, 0x1000), PUT(HOST_IA32_PERF_GLOBAL_CTRL, 0x10) } },
	{ "host-pat", LONG, { PUT(HOST_IA32_PAT, 0x300) } },
	{ "host-efer-reserved", LONG, { SET(HOST_IA32_EFER, 0x1000) } },
	{ "host-efer-mode", LONG, { CLEAR(HOST_IA32_EFER, 0x100) } },
	{ "host-s-cet", LONG, { SET(ON_EXIT, 0x10000000), PUT(HOST_S_CET, 0xc00) } },
	{ "host-ssp-alignment", LONG, { SET(ON_EXIT, 0x10000000), PUT(HOST_SSP, 2) } },
	{ "host-ssp-table", LONG, { SET(ON_EXIT, 0x10000000), PUT(HOST_INTR_SSP_TABLE, BIT(47)) } },
	{ "host-pkrs", LONG, { SET(ON_EXIT, 0x20000000), PUT(HOST_IA32_PKRS, BIT(32)) } },
	{ "host-selector", LONG, { PUT(HOST_ES_SELECTOR, 0x2b) } },
	{ "host-selector", LONG, { SET(HOST_TR_SELECTOR, 0x4) } },
	{ "host-cs-null", LONG, { PUT(HOST_CS_SELECTOR, 0) } },
	{ "host-tr-null", LONG, { PUT(HOST_TR_SELECTOR, 0) } },
	{ "host-ss-null", HOST_32, { PUT(HOST_SS_SELECTOR, 0) } },
	{ NULL, LONG, { PUT(HOST_SS_SELECTOR, 0) } },
	{ "host-base", LONG, { PUT(HOST_FS_BASE, BIT(47)) } },
	{ "host-base", LONG, { PUT(HOST_IDTR_BASE, BIT(63)) } },
	{ "host-size", LONG, { PUT(CURRENT_EFER, 0) } },
	{ "host-size", HOST_32, { PUT(CURRENT_EFER, 0x500) } },
	{ "host-narrower", HOST_32, { SET(ON_ENTRY, 0x200), PUT(GUEST_IA32_EFER, 0x500) } },
	{ "host-pcide", HOST_32, { SET(HOST_CR4, 0x20000) } },
	{ "host-pae", LONG, { CLEAR(HOST_CR4, 0x20) } },
	{ "host-rip", LONG, { PUT(HOST_RIP, BIT(47)) } },
	{ "host-rip", HOST_32, { PUT(HOST_RIP, BIT(32)) } },
	{ "host-cet-address", LONG, { SET(ON_EXIT, 0x10000000), PUT(HOST_SSP, BIT(47)) } },
	{ "cr0", LONG, { CLEAR(GUEST_CR0, 0x20) } },
	{ "cr0", LONG, { SET(GUEST_CR0, BIT(32)) } },
	{ "cr0", PROTECTED, { CLEAR(SECONDARY, 0x80) } },
	{ "paging-needs-pe", REAL, { SET(GUEST_CR0, 0x80000000) } },
	{ "cr4", LONG, { CLEAR(GUEST_CR4, 0x2000) } },
	{ "cr4", LONG, { SET(GUEST_CR4, 0x8000) } },
	{ "cet-needs-wp", LONG, { SET(GUEST_CR4, 0x800000) } },
	{ "ia32e-needs-paging", LONG, { CLEAR(GUEST_CR0, 0x80000000) } },
	{ "ia32e-needs-pae", LONG, { CLEAR(GUEST_CR4, 0x20) } },
	{ "cr4-needs-ia32e", PAE, { SET(GUEST_CR4, 0x20000) } },
	{ "cr3", LONG, { SET(GUEST_CR3, BIT(39)) } },
	{ "cr3", LONG, { SET(GUEST_CR3, BIT(61)) } },
	{ NULL, LONG, { SET(GUEST_CR3, BIT(61)), SET(IA32_VMX_CR4_FIXED1, 0x10000000) } },
	{ "dr7", LONG, { SET(GUEST_DR7, BIT(32)) } },
	{ NULL, LONG, { SET(GUEST_DR7, BIT(32)), CLEAR(ON_ENTRY, 0x4) } },
	{ "debugctl", LONG, { PUT(GUEST_IA32_DEBUGCTL, 0x8) } },
	{ "sysenter", LONG, { PUT(GUEST_SYSENTER_ESP, BIT(47)) } },
	{ NULL, LONG, { PUT(GUEST_SYSENTER_ESP, BIT(55)), PUT(LINEAR_ADDRESS_BITS, 57) } },
	{ "sysenter", LONG, { PUT(GUEST_SYSENTER_EIP, BIT(56)), PUT(LINEAR_ADDRESS_BITS, 57) } },
	{ "perf", LONG, { SET(ON_ENTRY, 0x2000), PUT(GUEST_IA32_PERF_GLOBAL_CTRL, BIT(35)) } },
	{ "pat", LONG, { PUT(GUEST_IA32_PAT, BIT(57)) } },
	{ "pat", LONG, { PUT(GUEST_IA32_PAT, 0x8) } },
	{ "efer-reserved", LONG, { SET(GUEST_IA32_EFER, 0x2) } },
	{ "efer-lma", LONG, { PUT(GUEST_IA32_EFER, 0) } },
	{ "efer-lme", PAE, { PUT(GUEST_IA32_EFER, 0x100) } },
	{ NULL, PROTECTED, { PUT(GUEST_IA32_EFER, 0x100) } },
	{ "bndcfgs", LONG, { SET(ON_ENTRY, 0x10000), PUT(GUEST_BNDCFGS, 0x4) } },
	{ "bndcfgs", LONG, { SET(ON_ENTRY, 0x10000), PUT(GUEST_BNDCFGS, BIT(47)) } },
	{ "rtit-ctl", LONG, { SET(ON_ENTRY, 0x40000), PUT(GUEST_IA32_RTIT_CTL, 0x40000) } },
	{ "s-cet", LONG, { SET(ON_ENTRY, 0x100000), PUT(GUEST_S_CET, 0x40) } },
	{ "s-cet-address", LONG, { SET(ON_ENTRY, 0x100000), PUT(GUEST_S_CET, BIT(47)) } },
	{ "ssp-table", LONG, { SET(ON_ENTRY, 0x100000), PUT(GUEST_INTR_SSP_TABLE, BIT(47)) } },
	{ "lbr-ctl", LONG, { SET(ON_ENTRY, 0x200000), PUT(GUEST_IA32_LBR_CTL, 0x10) } },
	{ "pkrs", LONG, { SET(ON_ENTRY, 0x400000), PUT(GUEST_IA32_PKRS, BIT(32)) } },
	{ "uinv", LONG, { SET(ON_ENTRY, 0x80000), PUT(GUEST_UINV, 0x100) } },
	{ "base-32", LONG, { PUT(GUEST_CS_BASE, BIT(32)), SET(GUEST_CS_AR_BYTES, 0x10000) } },
	{ "base-32", LONG, { PUT(GUEST_ES_BASE, BIT(32)) } },
	{ NULL, LONG, { PUT(GUEST_ES_BASE, BIT(32)), PUT(GUEST_ES_AR_BYTES, 0x1ffff) } },
	{ "base-canonical",
	  LONG,
	  { PUT(GUEST_FS_BASE, BIT(47)), PUT(GUEST_FS_AR_BYTES, 0x10000) } },
	{ "base-canonical", LONG, { PUT(GUEST_LDTR_BASE, BIT(47)) } },
	{ NULL,
	  LONG,
	  { PUT(GUEST_LDTR_BASE, BIT(47)), PUT(GUEST_LDTR_AR_BYTES, 0x10000),
	    PUT(GUEST_LDTR_SELECTOR, 4) } },
	{ "segment-kind", LONG, { CLEAR(GUEST_DS_AR_BYTES, 0x10) } },
	{ "segment-kind", V86, { SET(GUEST_TR_AR_BYTES, 0x10) } },
	{ "segment-present", LONG, { CLEAR(GUEST_GS_AR_BYTES, 0x80) } },
	{ "segment-present", LONG, { PUT(GUEST_CS_AR_BYTES, 0x1a01b) } },
	{ "segment-reserved", LONG, { SET(GUEST_SS_AR_BYTES, 0x100) } },
	{ "segment-reserved", LONG, { SET(GUEST_LDTR_AR_BYTES, 0x20000) } },
	{ "segment-granularity", LONG, { CLEAR(GUEST_DS_LIMIT, 0x800) } },
	{ "segment-granularity", REAL, { PUT(GUEST_DS_LIMIT, 0x100000) } },
	{ NULL, REAL, { PUT(GUEST_DS_LIMIT, 0xfffff) } },
	{ "v86-base", V86, { SET(GUEST_GS_BASE, 0x1) } },
	{ "v86-limit", V86, { PUT(GUEST_CS_LIMIT, 0xfffff) } },
	{ "v86-rights", V86, { PUT(GUEST_CS_AR_BYTES, 0xfb) } },
	{ "data-type", LONG, { CLEAR(GUEST_DS_AR_BYTES, 0x1) } },
	{ "data-type", LONG, { PUT(GUEST_ES_AR_BYTES, 0xc099) } },
	{ NULL, LONG, { PUT(GUEST_ES_AR_BYTES, 0xc09b) } },
	{ "data-dpl", LONG, { SET(GUEST_FS_SELECTOR, 0x3), CLEAR(SECONDARY, 0x80) } },
	{ NULL, LONG, { SET(GUEST_FS_SELECTOR, 0x3) } },
	{ NULL,
	  LONG,
	  { SET(GUEST_FS_SELECTOR, 0x3), CLEAR(SECONDARY, 0x80), PUT(GUEST_FS_AR_BYTES, 0xc09f) } },
	{ "cs-type", LONG, { CLEAR(GUEST_CS_AR_BYTES, 0x1) } },
	{ "cs-type", LONG, { CLEAR(GUEST_CS_AR_BYTES, 0x8), CLEAR(SECONDARY, 0x80) } },
	{ NULL, REAL, { PUT(GUEST_CS_AR_BYTES, 0x93) } },
	{ "cs-data-dpl", REAL, { PUT(GUEST_CS_AR_BYTES, 0xb3) } },
	{ "cs-dpl", LONG, { PUT(GUEST_SS_AR_BYTES, 0x10060) } },
	{ "cs-conforming-dpl", LONG, { SET(GUEST_CS_AR_BYTES, 0x24) } },
	{ NULL, LONG, { SET(GUEST_CS_AR_BYTES, 0x4), SET(GUEST_SS_AR_BYTES, 0x60) } },
	{ "cs-long-and-big", LONG, { SET(GUEST_CS_AR_BYTES, 0x4000) } },
	{ NULL, PAE, { SET(GUEST_CS_AR_BYTES, 0x2000) } },
	{ "ss-rpl", LONG, { SET(GUEST_CS_SELECTOR, 0x1), CLEAR(SECONDARY, 0x80) } },
	{ "ss-type", LONG, { CLEAR(GUEST_SS_AR_BYTES, 0x2) } },
	{ NULL, LONG, { SET(GUEST_SS_AR_BYTES, 0x4) } },
	{ "ss-dpl",
	  LONG,
	  { SET(GUEST_CS_SELECTOR, 0x1), SET(GUEST_SS_SELECTOR, 0x1), CLEAR(SECONDARY, 0x80) } },
	{ "ss-real-dpl", REAL, { SET(GUEST_CS_AR_BYTES, 0x60), SET(GUEST_SS_AR_BYTES, 0x60) } },
	{ "ss-real-dpl", PAE, { CLEAR(GUEST_CS_AR_BYTES, 0x8), SET(GUEST_SS_AR_BYTES, 0x60) } },
	{ "ldtr-selector", LONG, { SET(GUEST_LDTR_SELECTOR, 0x4) } },
	{ "ldtr-type", LONG, { SET(GUEST_LDTR_AR_BYTES, 0x1) } },
	{ "tr-selector", LONG, { SET(GUEST_TR_SELECTOR, 0x4) } },
	{ "tr-type", LONG, { PUT(GUEST_TR_AR_BYTES, 0x83) } },
	{ "tr-type", PAE, { PUT(GUEST_TR_AR_BYTES, 0x89) } },
	{ NULL, PAE, { PUT(GUEST_TR_AR_BYTES, 0x83) } },
	{ "tr-unusable", LONG, { SET(GUEST_TR_AR_BYTES, 0x10000) } },
	{ "table-base", LONG, { PUT(GUEST_IDTR_BASE, BIT(47)) } },
	{ "table-limit", LONG, { PUT(GUEST_GDTR_LIMIT, 0x10000) } },
	{ "rip-32", PAE, { PUT(GUEST_RIP, BIT(32)) } },
	{ "rip-32", LONG, { PUT(GUEST_RIP, BIT(32)), CLEAR(GUEST_CS_AR_BYTES, 0x2000) } },
	{ "rip-64", LONG, { PUT(GUEST_RIP, BIT(48)) } },
	{ NULL, LONG, { PUT(GUEST_RIP, BIT(47)) } },
	{ "rflags-reserved", LONG, { PUT(GUEST_RFLAGS, 0) } },
	{ "rflags-reserved", LONG, { SET(GUEST_RFLAGS, 0x400000) } },
	{ "rflags-vm", V86, { CLEAR(GUEST_CR0, 0x1) } },
	{ "interrupt-needs-if", LONG, { PUT(EVENT, 0x800000d1), PUT(GUEST_RFLAGS, 0x2) } },
	{ "ssp-alignment", LONG, { SET(ON_ENTRY, 0x100000), PUT(GUEST_SSP, 1) } },
	{ "ssp-64", LONG, { SET(ON_ENTRY, 0x100000), PUT(GUEST_SSP, BIT(48)) } },
	{ "activity", LONG, { PUT(ACTIVITY, 4) } },
	{ "activity", LONG, { PUT(ACTIVITY, 3), CLEAR(IA32_VMX_MISC, 0x100) } },
	{ "halt-privilege", V86, { PUT(ACTIVITY, 1) } },
	{ "inactive-in-shadow", LONG, { PUT(ACTIVITY, 1), PUT(BLOCKING, 1) } },
	{ "event-in-halt", LONG, { PUT(ACTIVITY, 1), PUT(EVENT, 0x80000306) } },
	{ NULL, LONG, { PUT(ACTIVITY, 1), PUT(EVENT, 0x80000301) } },
	{ "event-in-shutdown", LONG, { PUT(ACTIVITY, 2), PUT(EVENT, 0x80000020) } },
	{ NULL, LONG, { PUT(ACTIVITY, 2), PUT(EVENT, 0x80000312) } },
	{ "event-before-sipi", LONG, { PUT(ACTIVITY, 3), PUT(EVENT, 0x80000202) } },
	{ "blocking-reserved", LONG, { PUT(BLOCKING, 0x20) } },
	{ "both-shadows", LONG, { PUT(BLOCKING, 3) } },
	{ "sti-needs-if", LONG, { PUT(BLOCKING, 1), PUT(GUEST_RFLAGS, 0x2) } },
	{ "interrupt-in-shadow", LONG, { PUT(BLOCKING, 1), PUT(EVENT, 0x80000020) } },
	{ "nmi-in-mov-ss-shadow", LONG, { PUT(BLOCKING, 2), PUT(EVENT, 0x80000202) } },
	{ "nmi-in-sti-shadow", LONG, { PUT(BLOCKING, 1), PUT(EVENT, 0x80000202) } },
	{ "nmi-blocked", LONG, { PUT(BLOCKING, 8), PUT(EVENT, 0x80000202) } },
	{ NULL, LONG, { PUT(BLOCKING, 8), PUT(EVENT, 0x80000202), CLEAR(PIN, 0x20) } },
	{ "smi-blocked", LONG, { PUT(BLOCKING, 4) } },
	{ "enclave-in-shadow", LONG, { PUT(BLOCKING, 0x12) } },
	{ "pending-reserved", LONG, { PUT(PENDING, 0x10) } },
	{ "pending-unsupported", LONG, { PUT(PENDING, 0x800) } },
	{ "pending-unsupported", LONG, { PUT(PENDING, 0x11000), CLEAR(VALID_DEBUGCTL, 0x8000) } },
	{ "step-missing", LONG, { PUT(BLOCKING, 1), SET(GUEST_RFLAGS, 0x100) } },
	{ NULL,
	  LONG,
	  { PUT(BLOCKING, 1), SET(GUEST_RFLAGS, 0x100), PUT(GUEST_IA32_DEBUGCTL, 0x2) } },
	{ "step-unwanted", LONG, { PUT(ACTIVITY, 1), PUT(PENDING, 0x4000) } },
	{ NULL, LONG, { PUT(PENDING, 0x500f) } },
	{ "pending-rtm", LONG, { PUT(PENDING, 0x10000) } },
	{ "rtm-in-shadow", LONG, { PUT(PENDING, 0x11000), PUT(BLOCKING, 2) } },
	{ "link-pointer", LONG, { PUT(VMCS_LINK_POINTER, 0x8008) } },
	{ "link-revision", LONG, { PUT(VMCS_LINK_POINTER, 0x8000), PUT(LINKED_VMCS_HEADER, 5) } },
	{ "link-shadow", LONG, { PUT(VMCS_LINK_POINTER, 0x8000), SET(SECONDARY, 0x4000) } },
	{ "link-to-itself", LONG, { PUT(VMCS_LINK_POINTER, 0x7000) } },
	{ NULL, LONG, { PUT(VMCS_LINK_POINTER, 0x8000) } },
	{ "pdpte", PAE, { PUT(GUEST_PDPTR3, 0x3) } },
	{ "pdpte", PAE, { SET(GUEST_PDPTR0, BIT(63)) } },
	{ "pdpte", PAE, { PUT(SECONDARY, 0), PUT(PDPTE2_AT_CR3, 0x21) } },
	{ NULL, PAE, { PUT(GUEST_PDPTR3, 0x1e6) } },
	{ NULL, LONG, { PUT(GUEST_PDPTR3, 0x3) } },
};

static struct entry_state state_of(const struct example *example)
{
	struct entry_state state = valid_state(example->setting);

	for (size_t i = 0; i < ARRAY_SIZE(example->changes); i++) {
		u64 *value = &state.values[example->changes[i].input];

		*value = (*value & ~example->changes[i].clear) | example->changes[i].set;
	}
	return state;
}

struct findings {
	struct entry_observer observer;
	struct entry_finding all[MAX_FINDINGS];
	unsigned int count, broken[ENTRY_CLASS_COUNT], broken_sum;
};

static void keep(struct entry_observer *observer, const struct entry_finding *finding)
{
	struct findings *findings = container_of(observer, struct findings, observer);

	assert_true(findings->count < MAX_FINDINGS);
	findings->all[findings->count++] = *finding;
}

static void check(const struct entry_state *state, struct findings *findings)
{
	findings->observer.see = keep;
	findings->count = findings->broken_sum = 0;
	for (int kind = 0; kind < ENTRY_CLASS_COUNT; kind++) {
		findings->broken[kind] = entry_check(state, kind, &findings->observer);
		findings->broken_sum += findings->broken[kind];
	}
}

static const struct entry_finding *find(const struct findings *findings, const char *rule)
{
	for (unsigned int i = 0; i < findings->count; i++)
		if (!strcmp(findings->all[i].rule, rule))
			return &findings->all[i];
	fail_msg("there is no rule %s", rule);
	return findings->all;
}

static void assert_both_ways_agree(const struct entry_state *state, const struct findings *findings)
{
	for (int kind = 0; kind < ENTRY_CLASS_COUNT; kind++)
		assert_int_equal(entry_passes(state, kind), !findings->broken[kind]);
}

static void valid_states_pass(void **unused)
{
	(void)unused;
	for (enum setting setting = REAL; setting < SETTINGS; setting++) {
		struct entry_state state = valid_state(setting);
		struct findings findings;

		check(&state, &findings);
		for (unsigned int i = 0; i < findings.count; i++)
			if (findings.all[i].verdict != ENTRY_PASSED)
				fail_msg("setting %d fails %s", setting, findings.all[i].rule);
		assert_both_ways_agree(&state, &findings);
	}
}

static void each_example_breaks_only_its_rule(void **unused)
{
	(void)unused;
	for (size_t n = 0; n < ARRAY_SIZE(examples); n++) {
		const char *rule = examples[n].rule ?: "no rule";
		struct entry_state state = state_of(&examples[n]);
		struct findings findings;

		check(&state, &findings);
		for (unsigned int i = 0; i < findings.count; i++)
			if (findings.all[i].verdict != ENTRY_PASSED &&
			    strcmp(findings.all[i].rule, rule))
				fail_msg("example %zu, for %s, breaks %s", n, rule,
					 findings.all[i].rule);
		if (findings.broken_sum != !!examples[n].rule)
			fail_msg("example %zu, for %s, breaks %u", n, rule, findings.broken_sum);
		assert_both_ways_agree(&state, &findings);
	}
}

static void each_rule_has_an_example_and_a_name_of_its_own(void **unused)
{
	struct entry_state state = valid_state(LONG);
	struct findings findings;

	(void)unused;
	check(&state, &findings);
	for (unsigned int i = 0; i < findings.count; i++) {
		const struct entry_finding *finding = &findings.all[i];
		bool found = false;

		for (size_t n = 0; n < ARRAY_SIZE(examples); n++)
			found |= examples[n].rule && !strcmp(examples[n].rule, finding->rule);
		if (!found)
			fail_msg("no example breaks %s", finding->rule);
		assert_string_equal(finding->sentence, find(&findings, finding->rule)->sentence);
		assert_string_equal(finding->section, find(&findings, finding->rule)->section);
	}
}

static void a_finding_has_its_class_section_and_fields(void **unused)
{
	struct entry_state state = valid_state(LONG);
	const struct entry_finding *finding;
	struct findings findings;
	char names[200] = "";

	(void)unused;
	state.values[IN_EVENT] = 0x800000d1;
	state.values[IN_GUEST_RFLAGS] = 2;
	check(&state, &findings);
	finding = find(&findings, "interrupt-needs-if");
	assert_int_equal(finding->verdict, ENTRY_BROKEN);
	assert_int_equal(finding->class, ENTRY_GUEST_STATE);
	assert_string_equal(finding->section, "Checks on Guest RIP, RFLAGS, and SSP");
	for (int i = 0, used = 0; i < ENTRY_INPUT_COUNT; i++)
		if (entry_set_has(&finding->inputs, i))
			used += snprintf(names + used, sizeof(names) - used, "%s ",
					 entry_inputs[i].name);
	assert_string_equal(names, "VM_ENTRY_INTR_INFO_FIELD GUEST_RFLAGS ");
	assert_int_equal(find(&findings, "nmi-vector")->class, ENTRY_CONTROLS);
	assert_int_equal(find(&findings, "host-rip")->class, ENTRY_HOST_STATE);
}

/* Bits 11:10 of an encoding say whose field it is. */
static void encodings_fit_their_names(void **unused)
{
	(void)unused;
	for (int i = 0; i < ENTRY_FIELD_COUNT; i++) {
		const struct entry_input_info *field = &entry_inputs[i];
		bool host = !strncmp(field->name, "HOST_", 5);
		bool guest = !strncmp(field->name, "GUEST_", 6) || i == IN_VMCS_LINK_POINTER;

		assert_int_equal(field->encoding >> 10 & 3, host ? 3 : guest ? 2 : 0);
		assert_true(field->of_host || !host);
		for (int j = 0; j < i; j++)
			assert_int_not_equal(field->encoding, entry_inputs[j].encoding);
	}
}

static void nothing_known_is_nothing_checked(void **unused)
{
	struct entry_state state = valid_state(LONG);
	struct findings findings;

	(void)unused;
	state.known = (struct entry_input_set){};
	check(&state, &findings);
	for (unsigned int i = 0; i < findings.count; i++)
		assert_int_equal(findings.all[i].verdict, ENTRY_NOT_CHECKED);
}

static enum entry_verdict cr3_verdict_on_any_cpu(u64 cr3)
{
	struct entry_state state = {};
	struct findings findings;

	entry_give(&state, IN_GUEST_CR3, cr3);
	check(&state, &findings);
	return find(&findings, "cr3")->verdict;
}

static void a_width_is_needed_only_where_cpus_differ(void **unused)
{
	(void)unused;
	assert_int_equal(cr3_verdict_on_any_cpu(0xfffff000), ENTRY_PASSED);
	assert_int_equal(cr3_verdict_on_any_cpu(BIT(45)), ENTRY_NOT_CHECKED);
	assert_int_equal(cr3_verdict_on_any_cpu(BIT(63)), ENTRY_BROKEN);
}

/* Whatever is hidden, and whatever stands in its place, a verdict that is still given is right. */
static void hidden_inputs_change_no_verdict(void **unused)
{
	unsigned int seen[3] = {};

	(void)unused;
	seeded_start(13);
	for (int round = 0; round < 3000; round++) {
		struct entry_state state = state_of(&examples[seeded_below(ARRAY_SIZE(examples))]);
		struct entry_state part = {};
		struct findings whole, partial;

		for (size_t flips = seeded_below(8); flips; flips--)
			state.values[seeded_below(ENTRY_INPUT_COUNT)] ^=
				BIT(seeded_below(round % 2 ? 64 : 18));
		for (int i = 0; i < ENTRY_INPUT_COUNT; i++) {
			part.values[i] = seeded_bits();
			if (seeded_below(4))
				entry_give(&part, i, state.values[i]);
		}
		check(&state, &whole);
		check(&part, &partial);
		assert_both_ways_agree(&state, &whole);
		assert_int_equal(partial.count, whole.count);

		for (unsigned int i = 0; i < whole.count; i++) {
			const struct entry_finding *finding = &partial.all[i];
			bool lacks = false;

			for (size_t word = 0; word < ARRAY_SIZE(part.known.words); word++)
				lacks |= !!(whole.all[i].inputs.words[word] &
					    ~part.known.words[word]);
			assert_int_equal(finding->verdict,
					 lacks ? ENTRY_NOT_CHECKED : whole.all[i].verdict);
			seen[finding->verdict]++;
		}
	}
	assert_true(seen[ENTRY_PASSED] && seen[ENTRY_BROKEN] && seen[ENTRY_NOT_CHECKED]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(valid_states_pass),
		cmocka_unit_test(each_example_breaks_only_its_rule),
		cmocka_unit_test(each_rule_has_an_example_and_a_name_of_its_own),
		cmocka_unit_test(a_finding_has_its_class_section_and_fields),
		cmocka_unit_test(encodings_fit_their_names),
		cmocka_unit_test(nothing_known_is_nothing_checked),
		cmocka_unit_test(a_width_is_needed_only_where_cpus_differ),
		cmocka_unit_test(hidden_inputs_change_no_verdict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
