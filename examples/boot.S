/* SPDX-License-Identifier: GPL-2.0-only */
/* The Multiboot header, the entry point, and the way into the page fault handler. */

	.section .multiboot, "a"
	.long 0x1badb002, 0, -0x1badb002 /* magic, flags, checksum */

	.text
	.globl _start
	.type _start, @function
_start:
	lgdt gdt_pointer
	ljmp $8, $1f
1:	mov $stack_top, %esp
	call kernel_main
	.size _start, . - _start

	.globl page_fault_entry
	.type page_fault_entry, @function
page_fault_entry:
	pusha
	call handle_page_fault
	popa
	add $4, %esp /* the error code */
	iret
	.size page_fault_entry, . - page_fault_entry

	.data
gdt:	.quad 0, 0x00cf9b000000ffff /* selector 8: flat 32-bit code */
gdt_pointer:
	.word gdt_pointer - gdt - 1
	.long gdt

	.bss
	.skip 2048
stack_top:
