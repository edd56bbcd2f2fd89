/* SPDX-License-Identifier: GPL-2.0-only */
/* Functions that are each called once. One instruction in five is a branch, taken at random. */
#include "runtime/asm.inc"

#define BRANCHES_PER_FUNCTION 12

/* The call goes into the caller, and the function behind all callers. */
.macro call_new_function
	call once_\@
	.subsection 1
	.type once_\@, @function
once_\@:
	.rept BRANCHES_PER_FUNCTION
	imul $69069, %eax
	inc %eax
	mov %eax, -8(%rsp)
	js 1f
	add -8(%rsp), %edx
	xor %edx, %ecx
1:
	.endr
	return_from once_\@
	.subsection 0
.endm

.macro part name, functions
function \name
	mov $1, %eax
	.rept \functions
	call_new_function
	.endr
	return_from \name
.endm

	part first_part, 512
	part second_part, 7680
