/* SPDX-License-Identifier: GPL-2.0-only */
/* A stub for each vector, which builds a struct trap_frame and calls trap_dispatch(). */
#include "asm.inc"

/* #DF, #TS, #NP, #SS, #GP, #PF and #AC */
#define VECTORS_WITH_ERROR_CODE 0x27d00

	.text
	.balign TRAP_STUB_BYTES
function trap_stubs
	.set vector, 0
	.rept VECTORS
	.balign TRAP_STUB_BYTES
	.if vector >= EXCEPTION_VECTORS
	push $0
	.elseif !(VECTORS_WITH_ERROR_CODE >> vector & 1)
	push $0
	.endif
	push $vector
	jmp trap_entry
	.set vector, vector + 1
	.endr
end trap_stubs

function trap_entry
	cld
#if BITS == 64
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.endr
	lea 9 * WORD_BYTES(%rsp), %rdi
	call trap_dispatch
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop %\register
	.endr
#else
	pusha
	lea 8 * WORD_BYTES(%esp), %eax
	push %eax
	call trap_dispatch
	pop %eax
	popa
#endif
	add $2 * WORD_BYTES, SP
	SIZED(iret)
end trap_entry
