/* SPDX-License-Identifier: GPL-2.0-only */
/* The tables of kvmtrace_format -s: how often each PowerPC instruction was emulated. */
#ifndef TOOLS_FORMAT_PPC_SUMMARY_H
#define TOOLS_FORMAT_PPC_SUMMARY_H

#include <stdio.h>

#include "format/ppc.h"

/* The most names of one kind: two instructions for each of 1024 device control registers. */
#define PPC_MAX_ROWS 2048

struct ppc_row {
	char name[16];
	uint64_t count;
};

struct ppc_tally {
	struct ppc_row rows[PPC_MAX_ROWS];
	size_t count;
};

/* Zeroed, it has counted nothing. */
struct ppc_summary {
	struct ppc_tally tallies[PPC_OPERAND_KINDS]; /* that for no operand counts all mnemonics */
};

void ppc_summary_count(struct ppc_summary *summary, const struct ppc_instruction *instruction);
void ppc_summary_print(struct ppc_summary *summary, FILE *out);

#endif
