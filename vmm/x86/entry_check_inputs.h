/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the rules of VM entry read, as rows for a macro: the name, the encoding of a VMCS field,
 * and whether the value tells of the host's addresses. The fields have KVM's names.
 */
#ifndef VMM_X86_ENTRY_CHECK_INPUTS_H
#define VMM_X86_ENTRY_CHECK_INPUTS_H

/* clang-format off */

/* In the order of enum segment_id. */
#define ENTRY_SEGMENT_FIELDS(ROW, part, encoding)	\
	ROW(GUEST_ES_##part, (encoding), false)		\
	ROW(GUEST_CS_##part, (encoding) + 2, false)	\
	ROW(GUEST_SS_##part, (encoding) + 4, false)	\
	ROW(GUEST_DS_##part, (encoding) + 6, false)	\
	ROW(GUEST_FS_##part, (encoding) + 8, false)	\
	ROW(GUEST_GS_##part, (encoding) + 10, false)	\
	ROW(GUEST_LDTR_##part, (encoding) + 12, false)	\
	ROW(GUEST_TR_##part, (encoding) + 14, false)

#define ENTRY_FIELDS(ROW)					\
	ROW(PIN_BASED_VM_EXEC_CONTROL, 0x4000, false)		\
	ROW(CPU_BASED_VM_EXEC_CONTROL, 0x4002, false)		\
	ROW(SECONDARY_VM_EXEC_CONTROL, 0x401e, false)		\
	ROW(TERTIARY_VM_EXEC_CONTROL, 0x2034, false)		\
	ROW(VM_EXIT_CONTROLS, 0x400c, false)			\
	ROW(SECONDARY_VM_EXIT_CONTROLS, 0x2044, false)		\
	ROW(VM_ENTRY_CONTROLS, 0x4012, false)			\
	ROW(VM_FUNCTION_CONTROL, 0x2018, false)			\
	ROW(CR3_TARGET_COUNT, 0x400a, false)			\
	ROW(TPR_THRESHOLD, 0x401c, false)			\
	ROW(POSTED_INTR_NV, 0x0002, false)			\
	ROW(LAST_PID_POINTER_INDEX, 0x0008, false)		\
	ROW(VIRTUAL_PROCESSOR_ID, 0x0000, false)		\
	ROW(TSC_MULTIPLIER, 0x2032, false)			\
	ROW(IO_BITMAP_A, 0x2000, true)				\
	ROW(IO_BITMAP_B, 0x2002, true)				\
	ROW(MSR_BITMAP, 0x2004, true)				\
	ROW(VIRTUAL_APIC_PAGE_ADDR, 0x2012, true)		\
	ROW(APIC_ACCESS_ADDR, 0x2014, true)			\
	ROW(POSTED_INTR_DESC_ADDR, 0x2016, true)		\
	ROW(PID_POINTER_TABLE, 0x2042, true)			\
	ROW(EPT_POINTER, 0x201a, true)				\
	ROW(PML_ADDRESS, 0x200e, true)				\
	ROW(SPP_TABLE_POINTER, 0x2030, true)			\
	ROW(HLAT_POINTER, 0x2040, false)			\
	ROW(EPTP_LIST_ADDRESS, 0x2024, true)			\
	ROW(VMREAD_BITMAP, 0x2026, true)			\
	ROW(VMWRITE_BITMAP, 0x2028, true)			\
	ROW(VE_INFORMATION_ADDRESS, 0x202a, true)		\
	ROW(VM_EXIT_MSR_STORE_COUNT, 0x400e, false)		\
	ROW(VM_EXIT_MSR_STORE_ADDR, 0x2006, true)		\
	ROW(VM_EXIT_MSR_LOAD_COUNT, 0x4010, false)		\
	ROW(VM_EXIT_MSR_LOAD_ADDR, 0x2008, true)		\
	ROW(VM_ENTRY_MSR_LOAD_COUNT, 0x4014, false)		\
	ROW(VM_ENTRY_MSR_LOAD_ADDR, 0x200a, true)		\
	ROW(VM_ENTRY_INTR_INFO_FIELD, 0x4016, false)		\
	ROW(VM_ENTRY_EXCEPTION_ERROR_CODE, 0x4018, false)	\
	ROW(VM_ENTRY_INSTRUCTION_LEN, 0x401a, false)		\
	ROW(HOST_CR0, 0x6c00, true)				\
	ROW(HOST_CR3, 0x6c02, true)				\
	ROW(HOST_CR4, 0x6c04, true)				\
	ROW(HOST_RIP, 0x6c16, true)				\
	ROW(HOST_ES_SELECTOR, 0x0c00, true)			\
	ROW(HOST_CS_SELECTOR, 0x0c02, true)			\
	ROW(HOST_SS_SELECTOR, 0x0c04, true)			\
	ROW(HOST_DS_SELECTOR, 0x0c06, true)			\
	ROW(HOST_FS_SELECTOR, 0x0c08, true)			\
	ROW(HOST_GS_SELECTOR, 0x0c0a, true)			\
	ROW(HOST_TR_SELECTOR, 0x0c0c, true)			\
	ROW(HOST_FS_BASE, 0x6c06, true)				\
	ROW(HOST_GS_BASE, 0x6c08, true)				\
	ROW(HOST_TR_BASE, 0x6c0a, true)				\
	ROW(HOST_GDTR_BASE, 0x6c0c, true)			\
	ROW(HOST_IDTR_BASE, 0x6c0e, true)			\
	ROW(HOST_IA32_SYSENTER_ESP, 0x6c10, true)		\
	ROW(HOST_IA32_SYSENTER_EIP, 0x6c12, true)		\
	ROW(HOST_IA32_PAT, 0x2c00, true)			\
	ROW(HOST_IA32_EFER, 0x2c02, true)			\
	ROW(HOST_IA32_PERF_GLOBAL_CTRL, 0x2c04, true)		\
	ROW(HOST_IA32_PKRS, 0x2c06, true)			\
	ROW(HOST_S_CET, 0x6c18, true)				\
	ROW(HOST_SSP, 0x6c1a, true)				\
	ROW(HOST_INTR_SSP_TABLE, 0x6c1c, true)			\
	ROW(GUEST_CR0, 0x6800, false)				\
	ROW(GUEST_CR3, 0x6802, false)				\
	ROW(GUEST_CR4, 0x6804, false)				\
	ROW(GUEST_DR7, 0x681a, false)				\
	ROW(GUEST_RIP, 0x681e, false)				\
	ROW(GUEST_RFLAGS, 0x6820, false)			\
	ENTRY_SEGMENT_FIELDS(ROW, SELECTOR, 0x0800)		\
	ENTRY_SEGMENT_FIELDS(ROW, BASE, 0x6806)			\
	ENTRY_SEGMENT_FIELDS(ROW, LIMIT, 0x4800)		\
	ENTRY_SEGMENT_FIELDS(ROW, AR_BYTES, 0x4814)		\
	ROW(GUEST_GDTR_BASE, 0x6816, false)			\
	ROW(GUEST_IDTR_BASE, 0x6818, false)			\
	ROW(GUEST_GDTR_LIMIT, 0x4810, false)			\
	ROW(GUEST_IDTR_LIMIT, 0x4812, false)			\
	ROW(GUEST_SYSENTER_ESP, 0x6824, false)			\
	ROW(GUEST_SYSENTER_EIP, 0x6826, false)			\
	ROW(GUEST_IA32_DEBUGCTL, 0x2802, false)			\
	ROW(GUEST_IA32_PAT, 0x2804, false)			\
	ROW(GUEST_IA32_EFER, 0x2806, false)			\
	ROW(GUEST_IA32_PERF_GLOBAL_CTRL, 0x2808, false)		\
	ROW(GUEST_BNDCFGS, 0x2812, false)			\
	ROW(GUEST_IA32_RTIT_CTL, 0x2814, false)			\
	ROW(GUEST_IA32_LBR_CTL, 0x2816, false)			\
	ROW(GUEST_IA32_PKRS, 0x2818, false)			\
	ROW(GUEST_UINV, 0x0814, false)				\
	ROW(GUEST_S_CET, 0x6828, false)				\
	ROW(GUEST_SSP, 0x682a, false)				\
	ROW(GUEST_INTR_SSP_TABLE, 0x682c, false)		\
	ROW(GUEST_ACTIVITY_STATE, 0x4826, false)		\
	ROW(GUEST_INTERRUPTIBILITY_INFO, 0x4824, false)		\
	ROW(GUEST_PENDING_DBG_EXCEPTIONS, 0x6822, false)	\
	ROW(VMCS_LINK_POINTER, 0x2800, true)			\
	ROW(GUEST_PDPTR0, 0x280a, false)			\
	ROW(GUEST_PDPTR1, 0x280c, false)			\
	ROW(GUEST_PDPTR2, 0x280e, false)			\
	ROW(GUEST_PDPTR3, 0x2810, false)

/*
 * The CPU's capabilities. Of the four MSRs that have a TRUE twin, give the twin if it exists. A
 * VALID_ value has the bits that this CPU does not reserve in that MSR.
 */
#define ENTRY_CAPABILITIES(ROW)					\
	ROW(IA32_VMX_BASIC, 0, false)				\
	ROW(IA32_VMX_PINBASED_CTLS, 0, false)			\
	ROW(IA32_VMX_PROCBASED_CTLS, 0, false)			\
	ROW(IA32_VMX_PROCBASED_CTLS2, 0, false)			\
	ROW(IA32_VMX_PROCBASED_CTLS3, 0, false)			\
	ROW(IA32_VMX_EXIT_CTLS, 0, false)			\
	ROW(IA32_VMX_EXIT_CTLS2, 0, false)			\
	ROW(IA32_VMX_ENTRY_CTLS, 0, false)			\
	ROW(IA32_VMX_MISC, 0, false)				\
	ROW(IA32_VMX_CR0_FIXED0, 0, false)			\
	ROW(IA32_VMX_CR0_FIXED1, 0, false)			\
	ROW(IA32_VMX_CR4_FIXED0, 0, false)			\
	ROW(IA32_VMX_CR4_FIXED1, 0, false)			\
	ROW(IA32_VMX_EPT_VPID_CAP, 0, false)			\
	ROW(IA32_VMX_VMFUNC, 0, false)				\
	ROW(PHYSICAL_ADDRESS_BITS, 0, false)			\
	ROW(LINEAR_ADDRESS_BITS, 0, false)			\
	ROW(VALID_DEBUGCTL, 0, false)				\
	ROW(VALID_PERF_GLOBAL_CTRL, 0, false)			\
	ROW(VALID_RTIT_CTL, 0, false)

/* What the CPU finds in its own registers and in memory. */
#define ENTRY_SURROUNDINGS(ROW)					\
	ROW(CURRENT_EFER, 0, false)				\
	ROW(CURRENT_RTIT_CTL, 0, false)				\
	ROW(CURRENT_VMCS, 0, true)				\
	ROW(LINKED_VMCS_HEADER, 0, false)			\
	ROW(VIRTUAL_APIC_TPR, 0, false)				\
	ROW(PDPTE0_AT_CR3, 0, false)				\
	ROW(PDPTE1_AT_CR3, 0, false)				\
	ROW(PDPTE2_AT_CR3, 0, false)				\
	ROW(PDPTE3_AT_CR3, 0, false)

#define ENTRY_INPUTS(ROW) ENTRY_FIELDS(ROW) ENTRY_CAPABILITIES(ROW) ENTRY_SURROUNDINGS(ROW)

/* clang-format on */

#endif
