/* SPDX-License-Identifier: GPL-2.0-only */
/* The section of a report on one vCPU. */
#ifndef TOOLS_WHY_INQUEST_H
#define TOOLS_WHY_INQUEST_H

#include "why/path.h"

struct inquest {
	const struct evidence *evidence;
	const struct witness *witness;
	const struct history *history;
	const struct cpu *cpu; /* NULL without a final state */
	uint64_t address; /* of the instruction at which it stopped */
	struct path path;
	struct section section;
};

/* Starts a section, whose title is the text and then the vCPU and the time. */
struct inquest inquest_open(json_t *report, const struct evidence *evidence,
			    const struct witness *witness, const char *title);

/* Adds the path, and what the recording lacks. */
void inquest_close(struct inquest *inquest);

/* A linear address for a RIP of the log. */
uint64_t inquest_linear(const struct inquest *inquest, uint64_t rip);

struct label inquest_place(const struct inquest *inquest, uint64_t address);

/* The place, and the instruction there if it can be read. */
struct label inquest_code(const struct inquest *inquest, uint64_t address);

/* Adds the last exception that the guest was given, if there was one. */
void inquest_last_exception(const struct inquest *inquest);

/* crash.c */
void report_triple_fault(json_t *report, const struct evidence *evidence,
			 const struct witness *witness);
void report_reset(json_t *report, const struct evidence *evidence, const struct witness *witness);
void report_stuck(json_t *report, const struct evidence *evidence, const struct witness *witness);

/* hang.c */
void report_hang(json_t *report, const struct evidence *evidence, const struct witness *witness);

/* interrupts.c. Those that return bool add nothing unless they conclude. */
bool report_storm(const struct inquest *inquest);
bool report_unacknowledged(const struct inquest *inquest);
void report_wakers(const struct inquest *inquest);

/* stray.c: concludes if the vCPU runs zeros or data. */
bool report_stray(const struct inquest *inquest);

/* Says how it came to an address where it has no business. */
void report_arrival(const struct inquest *inquest, uint64_t landing);

#endif
