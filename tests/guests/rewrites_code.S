/* SPDX-License-Identifier: GPL-2.0-only */
/* The code that rewrites.c changes, and code that changes itself. */
#include "runtime/asm.inc"

#define SHORT_JUMP 0xeb
#define TWO_NOPS 0x9090

function patched
	mov $1, %eax
	.globl patch_site
patch_site:
	.byte 0x0f, 0x1f, 0x44, 0x00, 0x00 /* a five-byte NOP */
	inc %al
return_from patched

/* A conditional branch that is never taken, until it is patched. */
function forks
	xor %eax, %eax
	.globl fork_site
fork_site:
	jnz 1f
	inc %al
1:	inc %al
return_from forks

/* No branch comes between the store and the code that it changes. */
function patches_its_next_instruction
	mov $1, %eax
	movw $(2 << 8 | SHORT_JUMP), 1f
1:	nop
	nop
	inc %al
	movw $TWO_NOPS, 1b
return_from patches_its_next_instruction

/* The loop ends when it has moved the target of its own jump. */
function counts_by_patching
	xor %eax, %eax
	movb $0, 2f + 1
1:	inc %al
	cmp $5, %al
	jne 2f
	movb $2, 2f + 1
2:	.byte SHORT_JUMP, 0
	jmp 1b
return_from counts_by_patching

	.section .rodata
	.globl first_payload, second_payload, payloads_end
first_payload:
	mov $0, %eax
1:	inc %al
	cmp $3, %al
	jne 1b
	ret
second_payload:
	xor %eax, %eax
	call 1f
	call 1f
	inc %al
	ret
1:	add $3, %al
	ret
payloads_end:
