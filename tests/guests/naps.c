// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* Lives for long enough to be watched, and sleeps through it, which costs the lab nothing. */
#include "naps.h"
#include "runtime/apic.h"
#include "runtime/traps.h"

#define TIMER_VECTOR 0x50

static void wake(struct trap_frame *frame)
{
	apic_write(APIC_EOI, 0);
}

void guest_main(void)
{
	on_trap(TIMER_VECTOR, wake);
	apic_enable();
	apic_write(APIC_LVT_TIMER, APIC_TIMER_PERIODIC | TIMER_VECTOR);
	apic_write(APIC_TIMER_INITIAL, NAP_MS * APIC_TICKS_PER_MS);
	for (unsigned int i = 0; i < NAPS; i++)
		wait_for_interrupt();
}
