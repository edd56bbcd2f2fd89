/* SPDX-License-Identifier: GPL-2.0-only */
/* Instructions that could show a tracer's flags or make it miss a step. AX counts landmarks. */
#include "runtime/asm.inc"
#include "branches.h"

/* Takes a flags image off the stack. */
.macro note_flags
	pop CX
	or CX, flags_seen
.endm

function count_interrupt
	push BP
	mov SP, BP
	push 3 * WORD_BYTES(BP)
	note_flags
	pop BP
	inc %eax
	SIZED(iret)
end count_interrupt

function software_interrupts
	xor %eax, %eax
	int $SOFT_VECTOR
	int $SOFT_VECTOR
	int3
#if BITS == 64
	int $VECTOR_OF
#else
	into /* OF is clear */
	mov $0x7f, %cl
	inc %cl
	into
#endif
return_from software_interrupts

function flag_instructions
	xor %eax, %eax
	pushf
	note_flags
	pushfw
	popw %cx
	or %cx, flags_seen
	jmp 1f
1:	pushf /* the first instruction after a branch */
	note_flags

	stc
	pushf
	clc
	popf
	jnc 1f
	inc %eax
1:	pushf
	popf
	pushf
	note_flags
	pushfw
	popfw
	inc %eax
return_from flag_instructions

/* Puts each kind of instruction into the shadow of the macro "opener". */
.macro in_shadows opener
	\opener
	inc %eax
	\opener
	pushf
	note_flags
	\opener
	jmp 1f
	ud2
1:	test %eax, %eax
	\opener
	jnz 1f
	ud2
1:	\opener
	jz 2f
	\opener
	call 3f
	\opener
	int $SOFT_VECTOR
	pushf
	\opener
	popf
	\opener
	out %al, $0x80
	jmp 1f
2:	ud2
3:	inc %eax
	\opener
	ret
1:
.endm

.macro move_to_ss
	mov %ss, %edx
	mov %edx, %ss
.endm

.macro pop_ss
	push %ss
	pop %ss
.endm

.macro set_interrupt_flag
	cli
	sti
.endm

function stack_shadows
	xor %eax, %eax
	in_shadows move_to_ss
#if BITS == 64
	in_shadows move_to_ss /* POP SS does not exist here */
#else
	in_shadows pop_ss
#endif
return_from stack_shadows

function interrupt_shadows
	xor %eax, %eax
	in_shadows set_interrupt_flag
	cli
return_from interrupt_shadows

#if BITS != 16
.macro write_msr number, high, low
	mov $\number, %ecx
	mov $\high, %edx
	mov $\low, %eax
	wrmsr
.endm

/* Goes to ring 3, makes two system calls and an interrupt, and comes back through a gate. */
function user_mode
	mov SP, kernel_sp
#if BITS == 64
	write_msr MSR_STAR, (USER_CS32 << 16 | KERNEL_CS), 0
	write_msr MSR_LSTAR, 0, system_call
	write_msr MSR_SYSCALL_MASK, 0, X86_EFLAGS_TF
#else
	write_msr MSR_SYSENTER_CS, 0, KERNEL_CS
	write_msr MSR_SYSENTER_ESP, 0, 0
	write_msr MSR_SYSENTER_EIP, 0, system_call
#endif
	mov $USER_DS, %eax
	mov %eax, %ds
	mov %eax, %es
	push $USER_DS
	push kernel_sp
	push $X86_EFLAGS_FIXED
#if BITS == 64
	push $USER_CS64
#else
	push $USER_CS32
#endif
	push $user_program
	SIZED(iret)
end user_mode

function user_program
	xor %eax, %eax
	.rept 2
#if BITS == 64
	syscall
#else
	mov %esp, %ecx
	mov $1f, %edx
	sysenter
#endif
1:	pushf
	note_flags
	.endr
	int $SOFT_VECTOR
	int $LEAVE_USER_VECTOR
end user_program

function system_call
	inc %eax
#if BITS == 64
	or %r11d, flags_seen
	sysretq
#else
	sysexit
#endif
end system_call

function leave_user_mode
	mov $KERNEL_DS, %edx
	mov %edx, %ds
	mov %edx, %es
	mov %edx, %ss
	mov kernel_sp, SP
return_from leave_user_mode

	.data
kernel_sp:
	POINTER 0
#endif

	.data
	.globl condition_flags, flags_seen
condition_flags:
	.quad 0
flags_seen:
	.quad 0
