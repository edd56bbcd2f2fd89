/* SPDX-License-Identifier: GPL-2.0-only */
/* From the Multiboot entry to guest_main() in real mode, with the program at REAL_SEGMENT. */
#include "asm.inc"

#define REAL_BASE (REAL_SEGMENT << 4)
#define CODE16 0x08
#define DATA16 0x10

	multiboot_header

	.section .boot, "ax"
	.code32
	.globl _start
_start:
	mask_pics
	cld
	mov $real_image, %esi
	mov $REAL_BASE, %edi
	mov $0x10000 / 4, %ecx
	rep movsl
	lgdt gdt_pointer
	lidt real_idt_pointer
	ljmp $CODE16, $leave_protected_mode

	.balign 8
gdt:	.quad 0
	segment REAL_BASE, 0xffff, ACCESS_CODE, FLAGS_16
	segment REAL_BASE, 0xffff, ACCESS_DATA, FLAGS_16
gdt_pointer:
	.word gdt_pointer - gdt - 1
	.long gdt
real_idt_pointer:
	.word VECTORS * 4 - 1
	.long 0

.macro load_data_segments value
	mov $\value, %ax
	mov %ax, %ds
	mov %ax, %es
	mov %ax, %fs
	mov %ax, %gs
	mov %ax, %ss
.endm

	.code16
function leave_protected_mode
	load_data_segments DATA16
	mov %cr0, %eax
	and $~X86_CR0_PE, %al
	mov %eax, %cr0
	ljmp $REAL_SEGMENT, $1f
1:	load_data_segments REAL_SEGMENT
	mov $stack_top, %esp
	pushl $X86_EFLAGS_FIXED
	popfl
	calll guest_main
	calll guest_pass
end leave_protected_mode
