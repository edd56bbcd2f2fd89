/* SPDX-License-Identifier: GPL-2.0-only */
/* The switch into a guest and back. */
#include <linux/linkage.h>
#include <asm/asm.h>
#include <asm/msr-index.h>
#include <asm/nospec-branch.h>
#include <asm/segment.h>
#include <asm/unwind_hints.h>

#include "vmm/vmx/entry_flags.h"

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

/* VERW clears the CPU's buffers only with a writable data segment's selector in memory. */
.section .rodata
.balign 64
SYM_DATA_LOCAL(verw_selector, .word __KERNEL_DS)
.balign 64

.section .text

/*
 * Overwrites the branch history with nested calls and taken jumps: as many of each as Intel's
 * guidance on Branch History Injection gives for the CPUs with the longest history.
 */
#define BHB_CALLS 12
#define BHB_JUMPS 7

SYM_FUNC_START_LOCAL(nest_branches)
	mov $BHB_JUMPS, %eax
1:	jmp 2f
	int3
2:	dec %eax
	jnz 1b
	dec %ecx
	jz 3f
	call nest_branches
3:	RET
SYM_FUNC_END(nest_branches)

/* bool vmx_enter(u64 *gprs, u32 flags, u64 host_spec_ctrl) */
SYM_FUNC_START(vmx_enter)
	push %rbp
	mov %rsp, %rbp
	.irp register, rbx, r12, r13, r14, r15, rdx, rsi, rdi
	push %\register
	.endr

	mov $VMCS_HOST_RSP, %eax
1:	vmwrite %rsp, %rax
	_ASM_EXTABLE(1b, .Lfailed)

	/* IBRS slows all code down, and the guest has not asked for it. */
	test $ENTRY_DROPS_IBRS, %esi
	jz .Lload
SYM_INNER_LABEL(vmx_drop_ibrs, SYM_L_LOCAL)
	mov %edx, %eax
	and $~SPEC_CTRL_IBRS, %eax
	xor %edx, %edx
	mov $MSR_IA32_SPEC_CTRL, %ecx
	wrmsr

.Lload:
	/* The zero and carry flags survive the loads, and the carry flag survives VERW. */
	test $ENTRY_CLEARS_BUFFERS, %esi
	bt $ENTRY_RESUMES_BIT, %esi
	FOR_GPRS LOAD_GPR
	mov RDI_SLOT(%rdi), %rdi
	UNWIND_HINT_SAVE
	jz .Lenter
SYM_INNER_LABEL(vmx_clear_buffers, SYM_L_LOCAL)
	verw verw_selector(%rip)
.Lenter:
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
	.irp register, eax, ecx, edx, ebp, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
	xor %\register, %\register
	.endr
	pop %rdi
	pop %rsi
	pop %rax

	/* The guest has trained the predictors. All of this must come before the first return. */
	test $(ENTRY_DROPS_IBRS | EXIT_FILLS_RSB | EXIT_FILLS_ONE_RETURN | EXIT_CLEARS_BHB), %esi
	jz .Lreturn

	test $EXIT_FILLS_RSB, %esi
	jz .Lone_return
SYM_INNER_LABEL(vmx_fill_rsb, SYM_L_LOCAL)
	__FILL_RETURN_BUFFER(%rcx, RSB_CLEAR_LOOPS)
.Lone_return:
	test $EXIT_FILLS_ONE_RETURN, %esi
	jz .Librs
SYM_INNER_LABEL(vmx_fill_one_return, SYM_L_LOCAL)
	nop
	__FILL_ONE_RETURN
.Librs:
	test $ENTRY_DROPS_IBRS, %esi
	jz .Lbhb
SYM_INNER_LABEL(vmx_restore_ibrs, SYM_L_LOCAL)
	mov $MSR_IA32_SPEC_CTRL, %ecx
	wrmsr
.Lbhb:
	test $EXIT_CLEARS_BHB, %esi
	jz .Lreturn
SYM_INNER_LABEL(vmx_clear_bhb, SYM_L_LOCAL)
	mov $BHB_CALLS, %ecx
	lfence
	call nest_branches

.Lreturn:
	lfence /* none of the jumps above may be a guess by now */
	mov %ebx, %eax
	.irp register, r15, r14, r13, r12, rbx, rbp
	pop %\register
	.endr
	RET

.Lfailed:
	xor %ebx, %ebx
	jmp .Lscrub
SYM_FUNC_END(vmx_enter)
