/* SPDX-License-Identifier: GPL-2.0-only */
/* Random choices that a seed makes repeatable. */
#ifndef TESTS_UNIT_SEEDED_H
#define TESTS_UNIT_SEEDED_H

#include <stddef.h>
#include <stdint.h>

void seeded_start(unsigned int seed);
uint64_t seeded_bits(void);

/* From 0 to limit - 1. */
size_t seeded_below(size_t limit);

/* A copy with a few bytes changed, and perhaps cut; ASan guards its exact end. free() it. */
uint8_t *seeded_damage(const void *bytes, size_t *size);

#endif
