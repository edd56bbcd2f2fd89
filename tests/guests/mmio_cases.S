/* SPDX-License-Identifier: GPL-2.0-only */
/* The table of mmio.c. In a case, BX and "area" give the address of the memory under test. */
#include "runtime/asm.inc"

/* The size and the registers of C's unsigned long. */
#if BITS == 64
#define LONG_BYTES 8
#define LONG .quad
#define LONG_REG(name) %r##name
#else
#define LONG_BYTES 4
#define LONG .long
#define LONG_REG(name) %e##name
#endif

#define SAVED(index) case_registers + index * LONG_BYTES

/* Calls the case whose address is in AX, for the area in DX. */
function run_case
	push LONG_REG(bx)
	push LONG_REG(si)
	push LONG_REG(di)
	push LONG_REG(bp)
	mov AX, BP
	mov %edx, %ebx
	mov $case_buffer, %esi
	mov $case_buffer, %edi
	mov SAVED(0), LONG_REG(ax)
	mov SAVED(1), LONG_REG(cx)
	mov SAVED(2), LONG_REG(dx)
	SIZED(push) SAVED(3)
	popf
	call *BP
	pushf
	SIZED(pop) SAVED(3)
	mov LONG_REG(ax), SAVED(0)
	mov LONG_REG(cx), SAVED(1)
	mov LONG_REG(dx), SAVED(2)
	pop LONG_REG(bp)
	pop LONG_REG(di)
	pop LONG_REG(si)
	pop LONG_REG(bx)
return_from run_case

.macro variant address, code:vararg
	.set area, \address
	.pushsection .data
	LONG .Lentry\@
	.popsection
.Lentry\@:
	mov $.Lcode\@, %eax
	mov $area, %edx
	jmp run_case
.Lcode\@:
	\code
	ret
.endm

.macro case code:vararg
	variant ram_area, \code
	variant device_area, \code
	.pushsection .data
	LONG .Ltext\@
	.section .rodata
.Ltext\@:
	.asciz "\code"
	.popsection
.endm

/* These leave in AX how far the string instruction moved its pointer into the area. */
.macro string pointer, count, code:vararg
	lea 8(BX), \pointer
	mov $\count, %ecx
	\code
	mov \pointer, AX
	sub BX, AX
.endm

.macro backwards pointer, count, code:vararg
	add $8, SI
	add $8, DI
	std
	string \pointer, \count, \code
	cld
.endm

.macro port_string pointer, count, code:vararg
	mov $UNUSED_PORT, %dx
	string \pointer, \count, \code
.endm

.macro indexed code:vararg
	mov $2, %esi
	\code
.endm

/* BT defines no flag but CF. */
.macro bit_test code:vararg
	mov $6, %edx
	\code
	setc %al
	test %al, %al
.endm

	.data
	.balign LONG_BYTES
	.globl mmio_cases, mmio_cases_end
mmio_cases:
	.text

	.irp register, %al, %ch, %cx, %edx
	case mov \register, 4(BX)
	case mov 4(BX), \register
	case xchg \register, (BX)
	case test \register, (BX)
	.endr
	.irp register, %al, %ax, %eax
	case mov \register, area + 8
	case mov area + 8, \register
	.endr
	case movb $0x9c, 3(BX)
	case movw $0x9c8d, 2(BX)
	case movl $0x9c8d7e6f, (BX)
	.irp extend, movz, movs
	case \extend\()bw (BX), %cx
	case \extend\()bl 1(BX), %ecx
	case \extend\()wl 2(BX), %ecx
	.endr

	case mov %ecx, area + 4
	case mov %es:4(BX), %ecx
	case {disp8} mov (BX), %ecx
	case indexed mov 2(BX, SI), %ecx
	case indexed mov 4(%ebx, %esi, 4), %ecx
	case indexed mov area(, %esi, 8), %ecx

	.irp operation, and, or, sub, cmp
	case \operation %ch, (BX)
	case \operation %ecx, (BX)
	case \operation (BX), %al
	case \operation (BX), %cx
	case \operation\()b $0xe0, (BX)
	case \operation\()w $0x1234, (BX)
	case \operation\()l $-2, (BX)
	case \operation\()l $0x83a2c1e0, (BX)
	.endr
	case lock orl $0x11, (BX)
	case testb $0x1f, (BX)
	case testl $0x80000000, (BX)
	case bit_test btl $4, (BX)
	case bit_test btl $31, (BX)
	case bit_test bt %edx, (BX)

	.irp size, b, w, l
	case string DI, 9, stos\size
	case string DI, 3, rep stos\size
	case string DI, 3, rep movs\size
	case string SI, 3, rep movs\size
	case port_string DI, 1, ins\size
	case port_string SI, 2, rep outs\size
	.endr
	case string SI, 9, movsl
	case string DI, 0, rep stosl
	case backwards DI, 2, rep movsl
	case backwards SI, 3, rep movsw

#if BITS == 64
.macro through register, code:vararg
	mov %rcx, %r8
	mov %rcx, %rsi
	mov %rbx, %r9
	\code
	mov \register, %rax
.endm

	case mov %rcx, (%rbx)
	case mov (%rbx), %rcx
	case movq $-2, (%rbx)
	case movabs %rax, area
	case movabs area, %eax
	case movzbq (%rbx), %rcx
	case movswq (%rbx), %rcx
	case movslq (%rbx), %rcx
	case mov area(%rip), %ecx
	case movl $0x9c8d7e6f, area(%rip)
	case through %r8, mov (%r9), %r8w
	case through %r8, mov %r8b, (%r9)
	case through %rsi, mov (%rbx), %sil
	case xchg %rcx, (%rbx)
	case sub %rcx, (%rbx)
	case andq $-256, (%rbx)
	case string DI, 2, rep stosq
	case string SI, 2, rep movsq
#endif

	.data
mmio_cases_end:
