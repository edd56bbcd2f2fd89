/* SPDX-License-Identifier: GPL-2.0-only */
/* Physical memory from address 0, for the module's plain parts. */
#ifndef TESTS_UNIT_RAM_H
#define TESTS_UNIT_RAM_H

#include "portable.h"

#define RAM_BYTES (1U << 20)
#define RAM_PHYS_BITS 39

extern u8 ram[RAM_BYTES];
extern struct phys_memory ram_memory;

static inline u64 *ram_words(u64 address)
{
	return (u64 *)&ram[address];
}

/* Zeroes it; a cmocka set-up function. */
int ram_clear(void **state);

#endif
