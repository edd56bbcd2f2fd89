// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* Does a fixed job under a timer that is due again long before a stepped handler has returned. */
#include "runtime/apic.h"
#include "runtime/traps.h"

#define TIMER_VECTOR 0x50
#define PERIOD_TICKS (APIC_TICKS_PER_MS / 4)
#define HANDLER_ROUNDS 100
#define JOB_ROUNDS 3000
#define MIN_TICKS 3

static volatile unsigned int ticks, handler_rounds, job_rounds;

static void tick(struct trap_frame *frame)
{
	for (unsigned int round = 0; round < HANDLER_ROUNDS; round++)
		handler_rounds++;
	ticks++;
	apic_write(APIC_EOI, 0);
}

static DISTINCT void job(void)
{
	job_rounds++;
}

void guest_main(void)
{
	on_trap(TIMER_VECTOR, tick);
	apic_enable();
	apic_write(APIC_LVT_TIMER, APIC_TIMER_PERIODIC | TIMER_VECTOR);
	apic_write(APIC_TIMER_INITIAL, PERIOD_TICKS);

	enable_interrupts();
	while (job_rounds < JOB_ROUNDS || ticks < MIN_TICKS)
		job();
	disable_interrupts();
	apic_write(APIC_TIMER_INITIAL, 0);

	report_executions((uintptr_t)tick, ticks);
	report_executions((uintptr_t)job, job_rounds);
}
