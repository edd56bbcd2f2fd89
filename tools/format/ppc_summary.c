// SPDX-License-Identifier: GPL-2.0-only
#include "format/ppc_summary.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/set.h"

static int compare_names(const void *left, const void *right)
{
	const struct ppc_row *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static void count_row(struct ppc_tally *tally, const struct ppc_row *key)
{
	struct ppc_row *row = lsearch(key, tally->rows, &tally->count, sizeof(*key), compare_names);

	row->count++;
}

void ppc_summary_count(struct ppc_summary *summary, const struct ppc_instruction *instruction)
{
	struct ppc_row key = {};

	snprintf(key.name, sizeof(key.name), "%s", instruction->mnemonic);
	count_row(&summary->tallies[PPC_NO_OPERAND], &key);
	if (instruction->operand == PPC_NO_OPERAND)
		return;
	snprintf(key.name, sizeof(key.name), "%s-%s", instruction->mnemonic,
		 instruction->operand_name);
	count_row(&summary->tallies[instruction->operand], &key);
}

static int compare_falling(const void *left, const void *right)
{
	const struct ppc_row *a = left, *b = right;

	return compare_numbers(b->count, a->count) ?: compare_names(b, a);
}

static void print_tally(struct ppc_tally *tally, const char *heading, FILE *out)
{
	uint64_t sum = 0;

	qsort(tally->rows, tally->count, sizeof(*tally->rows), compare_falling);
	fprintf(out, "\n\n%14s + %10s\n---------------+-----------\n", heading, "count");
	for (const struct ppc_row *row = tally->rows; row < tally->rows + tally->count; row++) {
		fprintf(out, "%14s | %10" PRIu64 "\n", row->name, row->count);
		sum += row->count;
	}
	fprintf(out, "%14s = %10" PRIu64 "\n", "sum", sum);
}

void ppc_summary_print(struct ppc_summary *summary, FILE *out)
{
	static const char *const headings[PPC_OPERAND_KINDS] = {
		[PPC_NO_OPERAND] = "mnemonic",
		[PPC_SPR] = "mnemonic-spr",
		[PPC_DCR] = "mnemonic-dcr",
		[PPC_TLB_WORD] = "mnemonic-tlb",
	};

	for (int kind = 0; kind < PPC_OPERAND_KINDS; kind++)
		if (summary->tallies[kind].count)
			print_tally(&summary->tallies[kind], headings[kind], out);
}
