// SPDX-License-Identifier: GPL-2.0-only
#include "ram.h"

_Alignas(PAGE_4K) u8 ram[RAM_BYTES];

static u8 *map(struct phys_memory *memory, u64 address, bool write)
{
	(void)memory;
	(void)write;
	return address < RAM_BYTES ? &ram[address] : NULL;
}

struct phys_memory ram_memory = { .map = map };

int ram_clear(void **state)
{
	(void)state;
	memset(ram, 0, sizeof(ram));
	return 0;
}
