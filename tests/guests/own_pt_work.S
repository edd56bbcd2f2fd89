/* SPDX-License-Identifier: GPL-2.0-only */
/* What own_pt.c traces. A round makes about four bytes of packets. */
#include "runtime/asm.inc"

#define ROUNDS 1300

function work
	mov $ROUNDS, %ecx
	mov $3f, %edx
1:	call *%rdx
	dec %ecx
	jnz 1b
	ret
3:	test $3, %cl
	jz 4f
	nop
4:	ret
	.globl work_last
work_last = . - 1
end work
