// SPDX-License-Identifier: GPL-2.0-only
#include "seeded.h"

#include <stdlib.h>
#include <string.h>

#include "unit.h"

void seeded_start(unsigned int seed)
{
	srand48(seed);
}

uint64_t seeded_bits(void)
{
	uint64_t high = (uint32_t)mrand48();

	return high << 32 | (uint32_t)mrand48();
}

size_t seeded_below(size_t limit)
{
	return seeded_bits() % limit;
}

uint8_t *seeded_damage(const void *bytes, size_t *size)
{
	uint8_t *copy;

	if (!seeded_below(4))
		*size = 1 + seeded_below(*size);
	copy = malloc(*size);
	assert_non_null(copy);
	memcpy(copy, bytes, *size);
	for (size_t changes = 1 + seeded_below(6); changes; changes--) {
		size_t at = seeded_below(*size);

		copy[at] ^= seeded_below(2) ? 1U << seeded_below(8) : seeded_below(256);
	}
	return copy;
}
