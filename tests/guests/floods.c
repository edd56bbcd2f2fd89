// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* Exits far faster than a small log buffer is drained. Each CPUID asks for the next leaf. */
#include "floods.h"
#include "runtime/guest.h"

void guest_main(void)
{
	for (uint32_t i = 0; i < FLOOD_EXITS; i++)
		cpuid(FLOOD_FIRST_LEAF + i, 0);
}
