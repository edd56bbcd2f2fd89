// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32
/* Ends in a triple fault. */
#include "runtime/guest.h"

void guest_main(void)
{
	static const struct table_pointer no_idt;

	asm volatile("lidt %0; fatal_instruction: ud2" : : "m"(no_idt));
}
