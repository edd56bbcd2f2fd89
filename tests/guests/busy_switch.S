/* SPDX-License-Identifier: GPL-2.0-only */
#include "runtime/asm.inc"

	.text
/* Goes on with the stack at (%rdi), and leaves its own there. */
function switch_tasks
	.irp register, rbx, rbp, r12, r13, r14, r15
	push %\register
	.endr
	xchg %rsp, (%rdi)
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret
end switch_tasks
