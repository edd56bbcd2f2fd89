/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of the events guest, and the values that the log must show for them. */
#ifndef GUESTS_EVENTS_H
#define GUESTS_EVENTS_H

#include "runtime/apic.h"

/* The guest writes a part's number here before the part, and PART_NONE after it. */
#define MARKER_PORT 0x5e0

enum part {
	PART_NONE,
	PART_PORTS,
	PART_CONTROL_REGISTERS,
	PART_DEBUG_REGISTERS,
	PART_MSRS,
	PART_CPUID,
	PART_FAULTS,
	PART_HYPERCALLS,
	PART_FIRST_TOUCH,
	PART_MMIO,
	PART_APIC,
	PART_HALT,
	PART_WINDOW,
	PART_REDELIVERY,
	PART_GUEST_NMI,
	PARTS,
};

#define PORT_VALUE 0x89abcdefU
#define WIDE_VALUE 0xffff812345678000UL /* canonical */
#define NON_CANONICAL 0x0123456789abcdefUL
#define MISSING_PAGE 0x1234567000UL
#define HYPERCALL 0x7e57
#define TASK_PRIORITY 0x30
#define CACHE_LEAF 4 /* has sub-leaves */

#define TIMER_VECTOR 0x51
#define IPI_VECTOR 0x62
#define SOFT_VECTOR 0x73

#define SECOND_PAGE_MAP FREE_MEMORY
#define FRESH_PAGE(n) (FREE_MEMORY + (1 + (n)) * PAGE_BYTES)

#endif
