// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32 64
/* Computes under a periodic timer, then sleeps on it. Ticks land anywhere, also between steps. */
#include "runtime/apic.h"
#include "runtime/traps.h"

#define TIMER_VECTOR 0x50
#define PERIOD_MS 2 /* a traced guest gets about 200 branches done in that time */
#define BUSY_TICKS 30
#define IDLE_TICKS 3
#define COLLATZ_START 27
#define COLLATZ_STEPS 111

static volatile unsigned int ticks;
static unsigned int steps;

static void tick(struct trap_frame *frame)
{
	CHECK_EQUAL(frame->flags & (STEPPING_FLAGS | X86_EFLAGS_IF), X86_EFLAGS_IF);
	ticks++;
	apic_write(APIC_EOI, 0);
}

static DISTINCT unsigned int collatz_step(unsigned int n)
{
	unsigned long flags;

	asm volatile("pushf; pop %0" : "=r"(flags));
	CHECK(!(flags & STEPPING_FLAGS));
	steps++;
	return n % 2 ? 3 * n + 1 : n / 2;
}

void guest_main(void)
{
	unsigned int rounds = 0;

	on_trap(TIMER_VECTOR, tick);
	apic_enable();
	apic_write(APIC_LVT_TIMER, APIC_TIMER_PERIODIC | TIMER_VECTOR);
	apic_write(APIC_TIMER_INITIAL, PERIOD_MS * APIC_TICKS_PER_MS);

	enable_interrupts();
	for (; ticks < BUSY_TICKS; rounds++)
		for (unsigned int n = COLLATZ_START; n != 1;)
			n = collatz_step(n);
	disable_interrupts();
	CHECK_EQUAL(steps, rounds * COLLATZ_STEPS);

	for (unsigned int i = 0; i < IDLE_TICKS; i++) {
		unsigned int before = ticks;

		wait_for_interrupt();
		CHECK(ticks > before);
	}
	apic_write(APIC_TIMER_INITIAL, 0);

	report_executions((uintptr_t)tick, ticks);
	report_executions((uintptr_t)collatz_step, steps);
}
