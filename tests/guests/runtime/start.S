/* SPDX-License-Identifier: GPL-2.0-only */
/* From the Multiboot entry to guest_main(): flat and unpaged in 32 bits, identity-mapped in 64. */
#include "asm.inc"

#define STACK_BYTES 0x8000

	multiboot_header

	.code32
function _start
	mov %ebx, multiboot_info
	mov $stack_top, %esp
	push $X86_EFLAGS_FIXED
	popf
	mask_pics
	lgdt gdt_pointer
#if BITS == 64
	mov $LONG_MODE_CR4, %eax
	mov %eax, %cr4
	mov $page_map, %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	mov $EFER_LME | EFER_SCE, %eax
	xor %edx, %edx
	wrmsr
	mov $LONG_MODE_CR0, %eax
	mov %eax, %cr0
	ljmp $KERNEL_CS, $1f
	.code64
#else
	ljmp $KERNEL_CS, $1f
#endif
1:	mov $KERNEL_DS, %eax
	mov %eax, %ds
	mov %eax, %es
	mov %eax, %fs
	mov %eax, %gs
	mov %eax, %ss
	mov $stack_top, %esp
	call traps_init
	call guest_main
	call guest_pass
end _start

	.data
	.balign 8
	.globl gdt
gdt:	.quad 0
#if BITS == 64
	segment 0, 0xfffff, ACCESS_CODE, FLAGS_64
#else
	segment 0, 0xfffff, ACCESS_CODE, FLAGS_32
#endif
	segment 0, 0xfffff, ACCESS_DATA, FLAGS_32
	segment 0, 0xfffff, ACCESS_USER_CODE, FLAGS_32
	segment 0, 0xfffff, ACCESS_USER_DATA, FLAGS_32
	segment 0, 0xfffff, ACCESS_USER_CODE, FLAGS_64
	segment 0, 0xfffff, ACCESS_CODE, FLAGS_32
	segment SHIFTED_BASE, 0xfffff, ACCESS_CODE, FLAGS_32
	.quad 0, 0 /* the TSS, which traps_init() fills in */
gdt_pointer:
	.word gdt_pointer - gdt - 1
	.long gdt

	.globl multiboot_info
multiboot_info:
	.long 0

#if BITS == 64
#define TABLE (PTE_PRESENT | PTE_WRITABLE | PTE_USER | PTE_ACCESSED)

.macro map_gigabyte number
	.set address, \number << 30
	.rept 512
	.quad address + (TABLE | PTE_DIRTY | PTE_LARGE)
	.set address, address + (2 << 20)
	.endr
.endm

	.balign PAGE_BYTES
	.globl page_map, page_directories
page_map:
	.quad page_directories + TABLE
	.balign PAGE_BYTES
page_directories:
	.quad ram_directory + TABLE, 0, 0, device_directory + TABLE
	.balign PAGE_BYTES
ram_directory:
	map_gigabyte 0
device_directory:
	map_gigabyte 3
#endif

	.bss
	.balign 16
	.skip STACK_BYTES
stack_top:
