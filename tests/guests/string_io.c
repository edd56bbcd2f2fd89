// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32
/* INS and OUTS: every size, both directions, and buffers that cross a page. */
#include "runtime/guest.h"

#define GUARD 0x11
#define SCRATCH_VALUE 0x5a
#define LONG_COUNT 1500 /* as 32-bit words, more than a page */

static uint8_t memory[3 * PAGE_BYTES] __attribute__((aligned(PAGE_BYTES)));

/* Runs a string instruction, which must use up the count, and gives how far its pointer moved. */
#define STRING(text, pointer_register, port, start, count)                 \
	({                                                                 \
		const void *pointer_ = (start);                            \
		size_t left_ = (count);                                    \
		asm volatile(text                                          \
			     : "+" pointer_register(pointer_), "+c"(left_) \
			     : "d"(port)                                   \
			     : "memory");                                  \
		CHECK_EQUAL(left_, 0);                                     \
		(uintptr_t) pointer_ - (uintptr_t)(start);                 \
	})

/* Checks that just these bytes were written, and restores them. */
static void check_filled(const uint8_t *start, size_t size, uint8_t value)
{
	for (uint8_t *byte = memory; byte < memory + sizeof(memory); byte++) {
		CHECK_EQUAL(*byte, byte >= start && byte < start + size ? value : GUARD);
		*byte = GUARD;
	}
}

static void input(void)
{
	uint8_t *edge = memory + PAGE_BYTES;

	for (size_t i = 0; i < sizeof(memory); i++)
		memory[i] = GUARD;
	outb(SCRATCH_PORT, SCRATCH_VALUE);

	CHECK_EQUAL(STRING("rep insb", "D", SCRATCH_PORT, edge - 3, 7), 7);
	check_filled(edge - 3, 7, SCRATCH_VALUE);
	CHECK_EQUAL(STRING("std; rep insb; cld", "D", SCRATCH_PORT, edge + 1, 4), (uintptr_t)-4);
	check_filled(edge - 2, 4, SCRATCH_VALUE);
	/* One word lies on both pages. */
	CHECK_EQUAL(STRING("rep insw", "D", UNUSED_PORT, edge - 3, 3), 6);
	check_filled(edge - 3, 6, UINT8_MAX);
	CHECK_EQUAL(STRING("rep insl", "D", UNUSED_PORT, edge - 8, LONG_COUNT), 4 * LONG_COUNT);
	check_filled(edge - 8, 4 * LONG_COUNT, UINT8_MAX);
	CHECK_EQUAL(STRING("rep insb", "D", SCRATCH_PORT, edge, 0), 0);
	check_filled(edge, 0, 0);
}

static void output(void)
{
	static const char text[] = "forwards\n\nsdrawkcab";
	const size_t first = sizeof("forwards"), second = sizeof("backwards");
	uint8_t *start = memory + PAGE_BYTES - 4;

	for (size_t i = 0; i < sizeof(text); i++)
		start[i] = text[i];
	CHECK_EQUAL(STRING("rep outsb", "S", SERIAL_PORT, start, first), first);
	CHECK_EQUAL(
		STRING("std; rep outsb; cld", "S", SERIAL_PORT, start + first + second - 1, second),
		-second);
	CHECK_EQUAL(STRING("outsb", "S", SCRATCH_PORT, start, 0), 1);
	CHECK_EQUAL(inb(SCRATCH_PORT), text[0]);
	CHECK_EQUAL(STRING("rep outsw", "S", UNUSED_PORT, start + 1, 3), 6);
	CHECK_EQUAL(STRING("rep outsl", "S", UNUSED_PORT, start, 3), 12);
}

void guest_main(void)
{
	input();
	output();
}
