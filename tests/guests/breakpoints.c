// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32 64
/* Uses its own hardware breakpoints, up to all four, which leaves a tracer none. */
#include <asm/debugreg.h>

#include "runtime/traps.h"

#define SLOTS 4
#define ROUNDS 4
#define DR7_FIXED 0x400

#define ENABLE(slot, kind)                           \
	(DR_GLOBAL_ENABLE << (slot)*DR_ENABLE_SIZE | \
	 (kind) << (DR_CONTROL_SHIFT + (slot)*DR_CONTROL_SIZE))
#define ON_EXECUTION(slot) ENABLE(slot, DR_RW_EXECUTE)
#define ON_WRITE(slot) ENABLE(slot, DR_RW_WRITE | DR_LEN_4)

extern const char on_plain[], on_branch[], on_target[], on_exit[], after_store[];

static uint32_t watched;
static uintptr_t trap_address[SLOTS];
static unsigned int hits[SLOTS], traps, runs;

static DISTINCT void target_code(void)
{
	asm volatile("nop\n"
		     "on_plain: nop\n"
		     "	incl %0\n"
		     "after_store: nop\n"
		     "on_branch: jmp on_target\n"
		     "	ud2\n"
		     "on_target: nop\n"
		     "on_exit: out %%al, $0x80\n"
		     : "+m"(watched));
	runs++;
}

static void breakpoint(struct trap_frame *frame)
{
	unsigned long status = READ_REGISTER(dr6), control = READ_REGISTER(dr7);

	CHECK(!(status & DR_STEP));
	CHECK(!(frame->flags & X86_EFLAGS_TF));
	/* DR6 may also report a match of a slot that is not enabled. */
	for (unsigned int slot = 0; slot < SLOTS; slot++) {
		if (status & DR_TRAP0 << slot && control & ON_EXECUTION(slot)) {
			CHECK_EQUAL(frame->ip, trap_address[slot]);
			hits[slot]++;
		}
	}
	traps++;
	WRITE_REGISTER(dr6, DR6_RESERVED);
	frame->flags |= X86_EFLAGS_RF;
}

static void run_with(unsigned long control)
{
	unsigned int expected_traps = traps;

	WRITE_REGISTER(dr7, DR7_FIXED | control);
	for (unsigned int round = 0; round < ROUNDS; round++)
		target_code();
	CHECK_EQUAL(READ_REGISTER(dr7), DR7_FIXED | control);
	WRITE_REGISTER(dr7, DR7_FIXED);

	for (unsigned int slot = 0; slot < SLOTS; slot++) {
		CHECK_EQUAL(hits[slot], control & ON_EXECUTION(slot) ? ROUNDS : 0);
		expected_traps += hits[slot];
		hits[slot] = 0;
	}
	CHECK_EQUAL(traps, expected_traps);
}

void guest_main(void)
{
	on_trap(VECTOR_DB, breakpoint);
	WRITE_REGISTER(dr0, trap_address[0] = (uintptr_t)on_plain);
	WRITE_REGISTER(dr1, trap_address[1] = (uintptr_t)on_branch);
	WRITE_REGISTER(dr2, trap_address[2] = (uintptr_t)on_target);
	WRITE_REGISTER(dr3, trap_address[3] = (uintptr_t)on_exit);
	for (unsigned int slot = 0; slot < SLOTS; slot++)
		run_with(ON_EXECUTION(slot));
	run_with(ON_EXECUTION(0) | ON_EXECUTION(1) | ON_EXECUTION(2) | ON_EXECUTION(3));

	WRITE_REGISTER(dr0, &watched);
	trap_address[0] = (uintptr_t)after_store;
	run_with(ON_WRITE(0));
	run_with(ON_WRITE(0) | ON_EXECUTION(1) | ON_EXECUTION(2) | ON_EXECUTION(3));
	CHECK_EQUAL(watched, runs);

	report_executions((uintptr_t)breakpoint, traps);
	report_executions((uintptr_t)on_plain, runs);
	report_executions((uintptr_t)after_store, runs);
	report_executions((uintptr_t)on_branch, runs);
	report_executions((uintptr_t)on_target, runs);
	report_executions((uintptr_t)on_exit, runs);
}
