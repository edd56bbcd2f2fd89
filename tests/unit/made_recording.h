/* SPDX-License-Identifier: GPL-2.0-only */
/* Recordings for the profiler's tests, written a record at a time. */
#ifndef TESTS_UNIT_MADE_RECORDING_H
#define TESTS_UNIT_MADE_RECORDING_H

#include <jansson.h>
#include <stdio.h>

#include "log_writer.h"

#define REASON_EXCEPTION 0
#define REASON_INTERRUPT 1
#define REASON_CPUID 10
#define REASON_HLT 12
#define REASON_IO 30
#define REASON_WRMSR 32
#define REASON_EPT 48

/* Where the records go. */
extern FILE *made_log;

/*
 * Starts the log of CPU 0, and writes a whole manifest with these keys more, each with its comma.
 * The symbols are "first" at 0x1000, "second" at 0x2000 and a hostile name at 0x3000.
 */
void made_begin(const char *folder, const char *keys);
void made_end(void);

#define made_words(...)                                                           \
	do {                                                                      \
		const uint32_t words_[] = { __VA_ARGS__ };                        \
		assert_int_equal(fwrite(words_, sizeof(words_), 1, made_log), 1); \
	} while (0)

void made_entry(uint32_t vcpu, uint64_t time);
void made_exit(uint32_t vcpu, uint64_t time, uint32_t reason, uint64_t rip);

/* vCPU 0 with ports, an MSR, the APIC, CPUID, a fault, a sleep and a host interrupt. */
void made_sample(const char *folder, const char *keys);

/* What was captured, which must be JSON. Valid until the next call. */
const json_t *captured_json(void);

json_int_t number_in(const json_t *object, const char *key);

/* The row of a section that has this name, which must be there. */
const json_t *row_named(const json_t *report, const char *section, const char *name);

#endif
