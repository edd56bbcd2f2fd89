// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32
/* Spins for ever with interrupts off, and never exits by itself. */
#include "runtime/guest.h"

void guest_main(void)
{
	asm volatile("endless_loop: jmp endless_loop");
}
