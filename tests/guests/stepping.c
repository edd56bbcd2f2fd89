// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32 64
/* Single-steps its own code with TF, and gets exactly the traps that the manual describes. */
#include <asm/debugreg.h>

#include "runtime/traps.h"

#define ROUNDS 3

/* From stepping_code.S. stepped_code() returns the flags that it pushed while being stepped. */
extern const uintptr_t expected_traps[], expected_traps_end[];
unsigned long stepped_code(void);
void plain_return(void);

static const uintptr_t *next_trap;
static unsigned int traps;

static void single_step(struct trap_frame *frame)
{
	CHECK(next_trap < expected_traps_end);
	CHECK_EQUAL(frame->ip, *next_trap++);
	CHECK_EQUAL(READ_REGISTER(dr6), DR6_RESERVED | DR_STEP);
	/* The last trap follows the POPF that clears TF. */
	CHECK_EQUAL(frame->flags & X86_EFLAGS_TF,
		    next_trap < expected_traps_end ? X86_EFLAGS_TF : 0);
	WRITE_REGISTER(dr6, DR6_RESERVED);
	traps++;
}

void guest_main(void)
{
	on_trap(VECTOR_DB, single_step);
	set_gate(VECTOR_OF, (uintptr_t)plain_return);
	/* Bochs adds a trap when an EPT violation restarts a stepped instruction, so get that over. */
	*mmio32(IOAPIC_BASE) = 0;
	for (unsigned int round = 0; round < ROUNDS; round++) {
		next_trap = expected_traps;
		CHECK_EQUAL(stepped_code() & STEPPING_FLAGS, X86_EFLAGS_TF);
		CHECK(next_trap == expected_traps_end);
	}
	report_executions((uintptr_t)single_step, traps);
	report_executions((uintptr_t)plain_return, ROUNDS);
	for (const uintptr_t *place = expected_traps; place < expected_traps_end; place++)
		report_executions(*place, ROUNDS);
}
