/* SPDX-License-Identifier: GPL-2.0-only */
/* A seeded random program, and a walk through it that pt_writer.h records. */
#ifndef TESTS_UNIT_PT_WALK_H
#define TESTS_UNIT_PT_WALK_H

#include <stddef.h>
#include <stdint.h>

/*
 * Makes a new stream of count instructions and stores their addresses. It has branches of every
 * kind, interrupts, PSBs, and code that is rewritten. Returns the number of interrupts.
 */
size_t random_walk(uint64_t *addresses, size_t count);

#endif
