/* SPDX-License-Identifier: GPL-2.0-only */
/* The switch into a guest and back. */
#include <linux/linkage.h>
#include <asm/asm.h>
#include <asm/msr-index.h>
#include <asm/segment.h>
#include <asm/unwind_hints.h>

#include "compat.h"

#define VMCS_HOST_RSP 0x6c14

/* Applies a macro to each register and its slot, but for RSP and for RDI, which holds the array. */
.macro FOR_GPRS action
	\action rax, 0
	\action rcx, 1
	\action rdx, 2
	\action rbx, 3
	\action rbp, 5
	\action rsi, 6
	.irp number, 8, 9, 10, 11, 12, 13, 14, 15
	\action r\number, \number
	.endr
.endm
#define RDI_SLOT (8 * 7)

.macro LOAD_GPR register, slot
	mov 8 * \slot(%rdi), %\register
.endm

.macro SAVE_GPR register, slot
	mov %\register, 8 * \slot(%rdi)
.endm

.section .text

/* bool vmx_enter(u64 *gprs, bool launched, u64 host_spec_ctrl) */
SYM_FUNC_START(vmx_enter)
	push %rbp
	mov %rsp, %rbp
	.irp register, rbx, r12, r13, r14, r15, rdx, rdi
	push %\register
	.endr

	mov $VMCS_HOST_RSP, %eax
1:	vmwrite %rsp, %rax
	_ASM_EXTABLE(1b, .Lfailed)

	/* The carry flag survives everything up to the entry. */
	bt $0, %esi
	FOR_GPRS LOAD_GPR
	mov RDI_SLOT(%rdi), %rdi
	VM_CLEAR_CPU_BUFFERS
	UNWIND_HINT_SAVE
	jc 3f
2:	vmlaunch
	_ASM_EXTABLE(2b, .Lfailed)
	jmp .Lfailed
3:	vmresume
	_ASM_EXTABLE(3b, .Lfailed)
	jmp .Lfailed

SYM_INNER_LABEL(vmx_exit_point, SYM_L_GLOBAL)
	UNWIND_HINT_RESTORE
	ENDBR
	push %rdi
	mov 8(%rsp), %rdi
	FOR_GPRS SAVE_GPR
	pop RDI_SLOT(%rdi)
	mov $1, %ebx

.Lscrub:
	/* No guest value may stay in a register, not even for speculation. */
	.irp register, eax, ecx, edx, ebp, esi, edi, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
	xor %\register, %\register
	.endr

	/* The guest has trained the predictors. All of this must come before the first return. */
	FILL_RETURN_BUFFER %rcx, RSB_CLEAR_LOOPS, X86_FEATURE_RSB_VMEXIT, X86_FEATURE_RSB_VMEXIT_LITE
	pop %rdi
	pop %rax
	ALTERNATIVE "jmp .Librs_done", "", X86_FEATURE_KERNEL_IBRS
	mov $MSR_IA32_SPEC_CTRL, %ecx
	wrmsr
.Librs_done:
	lfence
	CLEAR_BRANCH_HISTORY_VMEXIT

	mov %ebx, %eax
	.irp register, r15, r14, r13, r12, rbx, rbp
	pop %\register
	.endr
	RET

.Lfailed:
	xor %ebx, %ebx
	jmp .Lscrub
SYM_FUNC_END(vmx_enter)

/* An NMI exit consumes the NMI and blocks the next. The kernel's handler ends that with IRET. */
SYM_FUNC_START(vmx_call_host_nmi)
	push %rbp
	mov %rsp, %rbp
	and $-16, %rsp
	push $__KERNEL_DS
	push %rbp
	pushf
	push $__KERNEL_CS
	call HOST_NMI_ENTRY
	leave
	RET
SYM_FUNC_END(vmx_call_host_nmi)
