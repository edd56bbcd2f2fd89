/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The guest of ptvisor selftest, as data of the program. It has what a PT unit and its reader can
 * get wrong: changes of mode, code with a CS base, every kind of branch, instructions that the
 * hypervisor completes, injected events, rewritten code, and enough packets to fill a small buffer
 * several times.
 */
#include <asm/processor-flags.h>

#define LOAD_ADDRESS 0x100000
#define AT(label) (label - selftest_guest + LOAD_ADDRESS)

/* In RAM that is zero, away from the code. */
#define PML4 0x180000
#define PDPT 0x181000
#define RAM_DIRECTORY 0x182000
#define APIC_DIRECTORY 0x183000
#define IDT 0x184000
#define STACK_TOP 0x190000

/* The code with a base is copied here. */
#define BASE 0x20000
#define OFFSET(label) (label - based)
#define BASED_STACK_TOP 0x8000

#define MULTIBOOT_MAGIC 0x1badb002
#define MULTIBOOT_HAS_ADDRESSES 0x10000
#define TABLE 0x3
#define LARGE_PAGE 0x83
#define CODE_SELECTOR 8
#define FLAT_32_SELECTOR 0x10
#define BASED_16_SELECTOR 0x18
#define BASED_32_SELECTOR 0x20
#define DATA_SELECTOR 0x28
#define INTERRUPT_GATE 0x8e00
#define GATE_BYTES 16
#define MSR_EFER 0xc0000080
#define EFER_LME 0x100
#define APIC 0xfee00000
#define APIC_EOI 0xb0
#define APIC_SPURIOUS 0xf0
#define APIC_ICR 0x300
#define APIC_ENABLED 0x1ff
#define TO_SELF 0x44000
#define PIC_MASK 0x21
#define SCRATCH_PORT 0x3ff
#define EXIT_PORT 0xf4

#define VECTOR_UD 6
#define SOFT_VECTOR 0x40
#define IPI_VECTOR 0x50
#define ROUNDS 20
#define DEPTH 80 /* more calls than a unit's return stack holds */

.macro set_gate vector, handler
	movl $(CODE_SELECTOR << 16 | (AT(\handler) & 0xffff)), IDT + \vector * GATE_BYTES
	movl $(LOAD_ADDRESS | INTERRUPT_GATE), IDT + \vector * GATE_BYTES + 4
.endm

	.section .rodata
	.globl selftest_guest, selftest_guest_end
selftest_guest:
	.long MULTIBOOT_MAGIC, MULTIBOOT_HAS_ADDRESSES, -(MULTIBOOT_MAGIC + MULTIBOOT_HAS_ADDRESSES)
	.long LOAD_ADDRESS, LOAD_ADDRESS, 0, 0, AT(start)

	.code32
start:	mov $0xff, %al
	out %al, $PIC_MASK
	lgdt AT(gdt_pointer)
	mov $AT(based), %esi
	mov $BASE, %edi
	mov $based_end - based, %ecx
	cld
	rep movsb
	mov $DATA_SELECTOR, %eax
	mov %eax, %ss
	mov $BASED_STACK_TOP, %esp
	ljmp $BASED_16_SELECTOR, $OFFSET(to_real_mode)

back_from_real_mode:
	movl $PDPT | TABLE, PML4
	movl $RAM_DIRECTORY | TABLE, PDPT
	movl $APIC_DIRECTORY | TABLE, PDPT + 8 * (APIC >> 30)
	movl $LARGE_PAGE, RAM_DIRECTORY
	movl $APIC | LARGE_PAGE, APIC_DIRECTORY + 8 * (APIC >> 21 & 0x1ff)
	mov $X86_CR4_PAE, %eax
	mov %eax, %cr4
	mov $PML4, %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	mov $EFER_LME, %eax
	xor %edx, %edx
	wrmsr
	mov $X86_CR0_PG | X86_CR0_NE | X86_CR0_PE, %eax
	mov %eax, %cr0
	ljmp $CODE_SELECTOR, $AT(long_mode)

	.code64
long_mode:
	mov $STACK_TOP, %esp
	set_gate VECTOR_UD, skip_instruction
	set_gate SOFT_VECTOR, return_at_once
	set_gate IPI_VECTOR, end_interrupt
	lidt AT(idt_pointer)
	mov $APIC, %ebp
	movl $APIC_ENABLED, APIC_SPURIOUS(%rbp)

	mov $ROUNDS, %r15d
1:	mov $DEPTH, %edi
	call recurse
	call leave_the_guest
	call rewrite
	lcall *AT(based_pointer)
	dec %r15d
	jnz 1b
	xor %eax, %eax
	out %al, $EXIT_PORT

recurse:
	mov $AT(2f), %eax
	jmp *%rax
1:	ret
2:	dec %edi
	jz 1b
	mov $AT(recurse), %eax
	call *%rax
	jmp 1b

leave_the_guest:
	xor %eax, %eax
	cpuid
	mov $SCRATCH_PORT, %edx
	out %al, %dx
	in %dx, %al
	int $SOFT_VECTOR
	ud2
	movl $TO_SELF | IPI_VECTOR, APIC_ICR(%rbp)
	sti
	hlt
	cli
	ret

/* The jump alternates between the next instruction and the one after it. */
rewrite:
	xorb $1, AT(1f) - 1
	jmp 2f
2:	.byte 0xeb, 0
1:	nop
	ret

skip_instruction:
	addq $2, (%rsp)
return_at_once:
	iretq

end_interrupt:
	movl $0, APIC_EOI(%rbp)
	iretq

	.code16
based:
to_real_mode:
	mov %cr0, %eax
	and $~X86_CR0_PE, %al
	mov %eax, %cr0
	ljmp $BASE >> 4, $OFFSET(1f)
1:	mov $ROUNDS, %cx
2:	lcall $(BASE >> 4) - 1, $OFFSET(other_base) + 16
	loop 2b
	or $X86_CR0_PE, %al
	mov %eax, %cr0
	ljmpl $FLAT_32_SELECTOR, $AT(back_from_real_mode)

other_base:
	call 1f
	lret
1:	ret

	.code32
compatibility_mode:
	mov $OFFSET(1f), %eax
	call *%eax
	lret
1:	ret
based_end:

based_pointer:
	.long OFFSET(compatibility_mode)
	.word BASED_32_SELECTOR

	/* The accessed bit is set, so that the CPU does not write to a page of code. */
	.balign 8
gdt:	.quad 0, 0x00af9b000000ffff, 0x00cf9b000000ffff
	.quad 0x00009b000000ffff | BASE << 16, 0x00409b000000ffff | BASE << 16
	.quad 0x00cf93000000ffff
gdt_pointer:
	.word gdt_pointer - gdt - 1
	.long AT(gdt)
idt_pointer:
	.word (IPI_VECTOR + 1) * GATE_BYTES - 1
	.quad IDT
selftest_guest_end:

	.section .note.GNU-stack, "", @progbits
