/* SPDX-License-Identifier: GPL-2.0-only */
/* The branches that a compiler does not write. AX counts landmarks; UD2 marks a wrong path. */
#include "runtime/asm.inc"

#if BITS == 16
#define NEAR {disp16}
#else
#define NEAR {disp32}
#endif

.macro conditions name, encoding
function \name
	xor %eax, %eax
	.irp condition, o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g
	lea 1(%eax, %eax), %eax
	SIZED(push) condition_flags
	popf
	\encoding j\condition 1f
	dec %eax
1:
	.endr
return_from \name
.endm

	conditions conditions_short, {disp8}
	conditions conditions_near, NEAR

function counted_loops
	xor %eax, %eax
	mov $5, %ecx
1:	inc %eax
	loop 1b

	mov $9, %ecx /* ends on ZF, after three rounds */
1:	inc %eax
	cmp $7, %ecx
	loopne 1b

	mov $2, %ecx /* ends on the count */
1:	inc %eax
	cmp %eax, %eax
	loope 1b

	mov $9, %ecx /* ends on ZF at once */
1:	inc %eax
	loope 1b

	/* The address size picks the counter: the narrow one is 0 here, and the wide one is not. */
#if BITS == 64
	movabs $1 << 32, %rcx
	jrcxz 2f
	jecxz 1f
#else
	mov $1 << 16, %ecx
	jecxz 2f
	jcxz 1f
#endif
2:	ud2
1:	inc CX
#if BITS == 64
	addr32 loop 2b
#elif BITS == 32
	addr16 loop 2b
#else
	loop 2b
#endif
	inc %eax
return_from counted_loops

function landmark
	inc %eax
	ret
end landmark

function landmark_with_argument
	inc %eax
	ret $WORD_BYTES
end landmark_with_argument

function landmark_with_prefix
	inc %eax
	rep ret
end landmark_with_prefix

function near_branches
	push BX
	xor %eax, %eax
	call landmark
	push AX
	call landmark_with_argument
	bnd call landmark_with_prefix

	mov $landmark, DX
	call *DX
	call *near_pointers
	mov $near_pointers, BX
	call *WORD_BYTES(BX)
	call *%es:(BX)
#if BITS == 64
	call *near_pointers(%rip)
	mov %rdx, %r11
	call *%r11
	push %rdx
	call *(%rsp) /* read before the call moves the stack pointer */
	pop %rdx
#else
	mov $1, %ecx
	call *near_pointers(, %ecx, WORD_BYTES)
	xchg DX, BP
	call *BP
	xchg DX, BP
	push DX
	call *(%esp)
	pop DX
#endif

	mov $1f, DX
	jmp *DX
	ud2
1:	jmp *2 * WORD_BYTES(BX)
	ud2
after_memory_jump:
	NEAR jmp 1f
	ud2
1:	call 1f /* no return matches this call */
1:	pop DX
	push $1f /* and no call matches this return */
	ret
	ud2
1:	call 2f /* returns to another place */
	ud2
2:	pop DX
	push $1f
	ret
1:	cmp %eax, %eax
	je 1f /* both ways lead to the same place */
1:	jne 1f
1:	pop BX
return_from near_branches

	.data
near_pointers:
	POINTER landmark, landmark_with_prefix, after_memory_jump

/* OTHER_CS has another base than OWN_CS. In a 64-bit guest it holds 32-bit code. */
#if BITS == 16
#define OWN_CS REAL_SEGMENT
#define OTHER_CS (REAL_SEGMENT - SHIFTED_BASE / 16)
#define IN_OTHER_CS(label) label + SHIFTED_BASE
#define FAR_POINTER(segment, offset) .word offset, segment
#else
#define OWN_CS KERNEL_CS
#define OTHER_CS SHIFTED_CS32
#define IN_OTHER_CS(label) label - SHIFTED_BASE
#define FAR_POINTER(segment, offset) .long offset, segment
#endif

function far_branches
	xor %eax, %eax
	lcall *far_call_pointer
	ljmp *far_jump_pointer
	ud2
back_from_other_cs:
	push $OWN_CS
	push $1f
	SIZED(lret)
	ud2
1:
#if BITS == 64
	mov %rsp, %rdx
	push $KERNEL_DS
	push %rdx
#endif
	pushf
	push $OWN_CS
	push $1f
	SIZED(iret)
	ud2
1:	inc %eax
return_from far_branches

#if BITS == 64
	.code32
#endif
function far_landmark
	inc %eax /* a REX prefix, to a decoder that missed the change of mode */
	call 1f
	lret
1:	inc %eax
	ret
end far_landmark

function in_other_cs
	lcall $OTHER_CS, $IN_OTHER_CS(far_landmark)
	mov $IN_OTHER_CS(1f), %edx
#if BITS == 16
	jmp *%dx
#else
	jmp *%edx
#endif
	ud2
1:	ljmp $OWN_CS, $back_from_other_cs
end in_other_cs

	.data
far_call_pointer:
	FAR_POINTER(OTHER_CS, IN_OTHER_CS(far_landmark))
far_jump_pointer:
	FAR_POINTER(OTHER_CS, IN_OTHER_CS(in_other_cs))

#if BITS == 16
/* The displacements here reach their targets only because IP wraps around at 64 KiB. */
function segment_wrap
	xor %eax, %eax
	call at_segment_end
	jmp jump_at_segment_end
back_from_segment_end:
	inc %eax
return_from segment_wrap

	.section .segment_end, "ax"
at_segment_end:
	call landmark
	ret
jump_at_segment_end:
	test %eax, %eax
	jnz back_from_segment_end
	ud2
#endif
