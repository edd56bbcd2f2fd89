/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every test guest uses. A guest defines guest_main(). If that returns, the guest prints
 * "ok" and ends with status 0; a failed check prints its place and ends it with status 1.
 */
#ifndef GUESTS_GUEST_H
#define GUESTS_GUEST_H

#include <stdbool.h>
#include <stddef.h>

#include "x86.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Keeps a function, and the calls to it, as they are written. */
#define DISTINCT __attribute__((noinline))

#define CHECK_EQUAL(actual, expected) check_equal(actual, expected, __FILE__, __LINE__)
#define CHECK(condition) CHECK_EQUAL(!!(condition), true)

void guest_main(void);
_Noreturn void guest_pass(void);
_Noreturn void guest_exit(uint8_t value);

void print(const char *text);
void print_hex(uint64_t value); /* after a space */

void check_equal(uint64_t actual, uint64_t expected, const char *file, unsigned int line);

/* Tells the flow test how often the instruction at an address must appear in the trace. */
void report_executions(uintptr_t address, unsigned int count);

#endif
