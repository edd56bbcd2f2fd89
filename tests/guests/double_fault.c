// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* A fault during the delivery of another: some pairs make #DF, and others are taken in turn. */
#include "runtime/traps.h"

#define ERROR_CODE_EXTERNAL 0x1
#define ERROR_CODE_IDT 0x2

unsigned long good_stack;

static void recover(struct trap_frame *frame)
{
	last_fault = *frame;
	frame->ip = fault_resume;
	frame->sp = good_stack;
}

void guest_main(void)
{
	const uintptr_t bad_stack = UNMAPPED_ADDRESS + PAGE_BYTES;

	on_trap(VECTOR_DF, recover);
	use_spare_stack(VECTOR_DF);

	/* #PF, then #PF */
	CHECK_EQUAL(ATTEMPT("mov %%rsp, good_stack; mov %0, %%rsp; push %0", "r"(bad_stack)),
		    VECTOR_DF);
	CHECK_EQUAL(last_fault.error_code, 0);

	/* #GP, then #NP */
	remove_gate(VECTOR_GP);
	CHECK_EQUAL(ATTEMPT("mov %%rsp, good_stack; mov %0, %%es", "r"(BAD_SELECTOR)), VECTOR_DF);

	/* #UD is benign, so the #NP is delivered. */
	remove_gate(VECTOR_UD);
	CHECK_EQUAL(ATTEMPT("ud2"), VECTOR_NP);
	CHECK_EQUAL(last_fault.error_code & ~ERROR_CODE_EXTERNAL, VECTOR_UD << 3 | ERROR_CODE_IDT);

	report_executions((uintptr_t)recover, 2);
}
