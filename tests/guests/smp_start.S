/* SPDX-License-Identifier: GPL-2.0-only */
/* From a start-up IPI to processor_main(), each processor on a stack of its own. */
#include "runtime/asm.inc"

#define STACK_BYTES 0x800
#define PROCESSORS 64

	.section .rodata
	.code16
	.globl trampoline, trampoline_end
trampoline:
	lgdtl %cs:gdt_pointer - trampoline
	mov $X86_CR0_PE | X86_CR0_ET, %eax
	mov %eax, %cr0
	ljmpl $KERNEL_CS, $processor_start
gdt_pointer:
	.word KERNEL_DS + 7
	.long gdt
trampoline_end:

	.code32
function processor_start
	mov $KERNEL_DS, %eax
	mov %eax, %ds
	mov %eax, %es
	mov %eax, %ss
	mov $STACK_BYTES, %esp
	lock xadd %esp, next_stack
	call processor_main
end processor_start

	.data
next_stack:
	.long stacks + STACK_BYTES

	.bss
	.balign 16
stacks:	.skip PROCESSORS * STACK_BYTES
