// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32
/* Stays in guest mode for long enough that the host can be interrupted there many times. */
#include "runtime/guest.h"

#define ROUNDS 40000000 /* in the lab, 200 ms or 50 ticks of the host's timer */

void guest_main(void)
{
	unsigned long rounds = ROUNDS;

	/* Unlike a real CPU, Bochs holds the host's interrupts back while the guest's are off. */
	enable_interrupts();
	asm volatile("spin_loop: loop spin_loop" : "+c"(rounds));
}
