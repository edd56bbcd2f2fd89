// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32 64
/* Faults on plain instructions and on branches. Some are skipped, some are repaired and retried. */
#include "runtime/traps.h"

#define ROUNDS 5

extern const char skipped_instruction[], retried_instruction[], retried_call[];

/* The flags that were set in every fault's frame, and those set in any. */
static unsigned long flags_in_all = -1, flags_in_any;

static void note_frame(const struct trap_frame *frame)
{
	flags_in_all &= frame->flags;
	flags_in_any |= frame->flags;
}

static void check_fault(unsigned long vector, unsigned long expected, unsigned long error_code)
{
	CHECK_EQUAL(vector, expected);
	CHECK_EQUAL(last_fault.error_code, error_code);
	note_frame(&last_fault);
}

static DISTINCT void skipped_faults(void)
{
	static const struct {
		uint32_t offset, selector;
	} nowhere = { 0, BAD_SELECTOR };

	check_fault(ATTEMPT("skipped_instruction: ud2"), VECTOR_UD, 0);
	CHECK_EQUAL(last_fault.ip, (uintptr_t)skipped_instruction);
	check_fault(ATTEMPT("nop; nop; divl %0", "r"(0)), VECTOR_DE, 0);
	check_fault(ATTEMPT("mov %0, %%es", "r"(BAD_SELECTOR)), VECTOR_GP, BAD_SELECTOR);
	check_fault(ATTEMPT("lcall *%0", "m"(nowhere)), VECTOR_GP, BAD_SELECTOR);
	check_fault(ATTEMPT("mov %0, %%ss; ud2", "r"(KERNEL_DS)), VECTOR_UD, 0);
}

static void give_fpu(struct trap_frame *frame)
{
	note_frame(frame);
	asm volatile("clts");
}

static DISTINCT void retried_fault(void)
{
	WRITE_REGISTER(cr0, READ_REGISTER(cr0) | X86_CR0_TS);
	asm volatile("retried_instruction: fninit");
	CHECK(!(READ_REGISTER(cr0) & X86_CR0_TS));
}

#if BITS == 64
extern uint64_t page_directories[];

static unsigned int calls;

static void called(void)
{
	calls++;
}

static void (*const call_target)(void) = called;

/* The missing gigabyte becomes a second view of the first. */
static void map_on_demand(struct trap_frame *frame)
{
	note_frame(frame);
	CHECK(READ_REGISTER(cr2) >= UNMAPPED_ADDRESS);
	page_directories[1] = page_directories[0];
}

static void unmap(void)
{
	page_directories[1] = 0;
	WRITE_REGISTER(cr3, READ_REGISTER(cr3));
}

/* One call faults on its operand. The other completes, and the fetch at its target faults. */
static DISTINCT void page_faults(void)
{
	unmap();
	asm volatile("retried_call: call *(%0)"
		     :
		     : "b"(UNMAPPED_ADDRESS + (uintptr_t)&call_target)
		     : "rax", "memory", "cc");
	unmap();
	((void (*)(void))(UNMAPPED_ADDRESS + (uintptr_t)called))();
}

static void demand_paging(void)
{
	on_trap(VECTOR_PF, map_on_demand);
	for (unsigned int round = 0; round < ROUNDS; round++)
		page_faults();
	CHECK_EQUAL(calls, 2 * ROUNDS);
	report_executions((uintptr_t)map_on_demand, 2 * ROUNDS);
	report_executions((uintptr_t)retried_call, ROUNDS);
	report_executions((uintptr_t)called, ROUNDS);
	report_executions(UNMAPPED_ADDRESS + (uintptr_t)called, ROUNDS);
}
#endif

void guest_main(void)
{
	on_trap(VECTOR_NM, give_fpu);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		skipped_faults();
		retried_fault();
	}
	/* An instruction is in the flow once it completes. */
	report_executions((uintptr_t)skipped_instruction, 0);
	report_executions((uintptr_t)retried_instruction, ROUNDS);
	report_executions((uintptr_t)give_fpu, ROUNDS);
#if BITS == 64
	demand_paging();
#endif
	CHECK(!(flags_in_any & X86_EFLAGS_TF));
	CHECK(flags_in_all & X86_EFLAGS_RF); /* the CPU sets it in the frame of every fault */
}
