/* SPDX-License-Identifier: GPL-2.0-only */
/* The section of a report on one vCPU. */
#ifndef TOOLS_WHY_INQUEST_H
#define TOOLS_WHY_INQUEST_H

#include "why/evidence.h"

struct inquest {
	const struct evidence *evidence;
	const struct witness *witness;
	const struct history *history;
	const struct cpu *cpu; /* NULL without a final state */
	const struct cpu *code; /* for decoding: the same, or else the image's, or NULL */
	uint64_t address; /* of the instruction at which it stopped */
	struct section section;
};

/* Starts a section, whose title is the text and then the vCPU and the time. */
struct inquest inquest_open(json_t *report, const struct evidence *evidence,
			    const struct witness *witness, const char *title);

/* Adds the path, and what the recording lacks. */
void inquest_close(const struct inquest *inquest);

/* Where the log gives no base of CS at all, the final one stands in. */
uint64_t inquest_linear(const struct inquest *inquest, struct code_pointer at);

struct label inquest_place(const struct inquest *inquest, uint64_t address);

/* The place, and the instruction there if it can be read. */
struct label inquest_code(const struct inquest *inquest, uint64_t address);

/* Adds the last exception that the guest was given, if there was one. */
void inquest_last_exception(const struct inquest *inquest);

/* Whether what went on between two times has since been silent for longer than it lasted. */
bool inquest_is_over(const struct inquest *inquest, uint64_t first, uint64_t last);

/* crash.c. The first adds a line for each failed delivery from this link on. */
void report_escalation(const struct inquest *inquest, const struct chain *chain,
		       unsigned int first);
void report_triple_fault(json_t *report, const struct evidence *evidence,
			 const struct witness *witness);
void report_reset(json_t *report, const struct evidence *evidence, const struct witness *witness);
void report_stuck(json_t *report, const struct evidence *evidence, const struct witness *witness);

/* hang.c */
void report_hang(json_t *report, const struct evidence *evidence, const struct witness *witness);

/* activity.c */
void report_activity(const struct inquest *inquest);

/* interrupts.c. Those that return bool add nothing unless they conclude. */
bool report_storm(const struct inquest *inquest);
bool report_unacknowledged(const struct inquest *inquest);
void report_wakers(const struct inquest *inquest);

/* stray.c: concludes if the vCPU runs zeros or data. */
bool report_stray(const struct inquest *inquest);

/* Says how it came to an address where it has no business. */
void report_arrival(const struct inquest *inquest, uint64_t landing);

#endif
