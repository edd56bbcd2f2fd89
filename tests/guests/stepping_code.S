/* SPDX-License-Identifier: GPL-2.0-only */
/* The code that stepping.c steps through, and the address of each trap in order. */
#include "runtime/asm.inc"

.macro trap_at place
	.pushsection .rodata
	POINTER \place
	.popsection
.endm

/* An instruction that is followed by a trap at the next one. */
.macro step instruction:vararg
	\instruction
.Lafter\@:
	trap_at .Lafter\@
.endm

	.section .rodata
	.balign WORD_BYTES
	.globl expected_traps, expected_traps_end
expected_traps:

function stepped_code
	push BX
	pushf
	orl $X86_EFLAGS_TF, (SP)
	popf /* the first trap comes after the next instruction */
	step xor %eax, %eax
	step jnz 2f
	jz 1f
2:	ud2
1:	trap_at 1b
	call leaf
	trap_at leaf
1:	trap_at 1b

	step cpuid /* completed by the module */
	step mov $UNUSED_PORT, %edx
	step out %al, %dx /* completed by the runner */
	step in %dx, %al
	step mov $IOAPIC_BASE, %edx
	step mov (DX), %eax
	step mov %dr0, AX

	step mov %ss, %eax
	mov %eax, %ss /* holds the trap back for one instruction */
	step nop
	int $VECTOR_OF /* the gate clears TF, and IRET brings it back like POPF */
	step nop

	step pushf
	step mov (SP), AX
	step andl $~X86_EFLAGS_TF, (SP)
	step popf
	pop BX
return_from stepped_code

function leaf
return_from leaf

function plain_return
	SIZED(iret)
end plain_return

	.section .rodata
expected_traps_end:
