// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/flow/functions.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/colour.h"
#include "common/message.h"
#include "common/set.h"

struct function_row {
	const struct symbol *symbol; /* NULL for all code that has none */
	uint64_t instructions;
	uint64_t calls;
};

struct function_profile {
	const struct symbols *symbols;
	struct function_row *current; /* where the last address was */

	/* Of the last instruction, until the place that it led to is known. Else ptic_other. */
	enum pt_insn_class class;
	uint64_t following;

	struct function_row rows[]; /* as the symbols are sorted, and then that of no symbol */
};

struct function_profile *function_profile_new(const struct symbols *symbols)
{
	struct function_profile *profile =
		calloc(1, sizeof(*profile) + (symbols->count + 1) * sizeof(*profile->rows));

	if (!profile) {
		message("out of memory");
		return NULL;
	}
	profile->symbols = symbols;
	profile->current = &profile->rows[symbols->count];
	profile->class = ptic_other;
	for (size_t i = 0; i < symbols->count; i++)
		profile->rows[i].symbol = &symbols->sorted[i];
	return profile;
}

static struct function_row *move_to(struct function_profile *profile, uint64_t address)
{
	const struct symbols *symbols = profile->symbols;
	const struct symbol *symbol = profile->current->symbol;

	if (!symbol_covers(symbol, address)) {
		symbol = symbols_find(symbols, address);
		profile->current = &profile->rows[symbol ? (size_t)(symbol - symbols->sorted) :
							   symbols->count];
	}
	return profile->current;
}

static bool is_start(const struct function_row *row, uint64_t address)
{
	return row->symbol && row->symbol->address == address;
}

/* Counts a call if the last instruction, which led to this address, entered a function. */
static void arrive(struct function_profile *profile, uint64_t address)
{
	const struct function_row *from = profile->current;
	struct function_row *to = move_to(profile, address);

	switch (profile->class) {
	case ptic_call:
	case ptic_far_call:
		to->calls += address != profile->following || is_start(to, address);
		break;
	case ptic_jump:
	case ptic_cond_jump:
	case ptic_far_jump:
		to->calls += to != from && is_start(to, address) &&
			     (profile->class != ptic_cond_jump || address != profile->following);
		break;
	default:
		break;
	}
	profile->class = ptic_other;
}

static void add_stretch(struct function_profile *profile, const struct flow_stretch *stretch)
{
	const struct flow_instruction *last = flow_stretch_last(stretch);

	/* Nearly always, it follows a jump within the function. */
	if (profile->class == ptic_call || profile->class == ptic_far_call ||
	    !symbol_covers(profile->current->symbol, stretch->first->address))
		arrive(profile, stretch->first->address);
	if (symbol_covers(profile->current->symbol, last->address)) {
		profile->current->instructions += stretch->count;
	} else {
		for (const struct flow_instruction *next = stretch->first; next <= last; next++)
			move_to(profile, next->address)->instructions++;
	}
	profile->class = last->class;
	profile->following = last->address + last->size;
}

/* As in the call tree, untraced code is taken to have called a function whose start it leads to. */
static void add_untraced(struct function_profile *profile, const struct flow_untraced *untraced)
{
	struct function_row *back;

	if (untraced->interrupted)
		arrive(profile, untraced->entry.from);
	profile->class = ptic_other;
	back = move_to(profile, untraced->back);
	back->calls += is_start(back, untraced->back) && untraced->back != untraced->entry.from;
}

void function_profile_add(struct function_profile *profile, const struct flow_step *step)
{
	switch (step->kind) {
	case STEP_STRETCH:
		add_stretch(profile, &step->stretch);
		break;
	case STEP_INTERRUPT:
		arrive(profile, step->interrupt.from);
		move_to(profile, step->interrupt.to)->calls++;
		break;
	case STEP_UNTRACED:
		add_untraced(profile, &step->untraced);
		break;
	case STEP_GAP:
	case STEP_STOP:
		profile->class = ptic_other;
		break;
	default:
		break;
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct function_row *a = left, *b = right;

	return compare_numbers(b->instructions, a->instructions) ?:
		       compare_numbers(a->symbol ? a->symbol->address : UINT64_MAX,
				       b->symbol ? b->symbol->address : UINT64_MAX);
}

void function_profile_print(struct function_profile *profile, FILE *out)
{
	const struct palette *palette = palette_for(out);
	size_t count = profile->symbols->count + 1;
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += profile->rows[i].instructions;
	qsort(profile->rows, count, sizeof(*profile->rows), compare_rows);
	fprintf(out, "%s%12s %7s %10s  %s%s\n", palette->strong, "instructions", "share", "calls",
		"function", palette->plain);
	for (size_t i = 0; i < count && profile->rows[i].instructions; i++) {
		const struct function_row *row = &profile->rows[i];

		fprintf(out, "%12" PRIu64 " %6.2f%% %10" PRIu64 "  ", row->instructions,
			100.0 * (double)row->instructions / (double)total, row->calls);
		put_text(out, row->symbol ? row->symbol->name : FLOW_NO_SYMBOL_TEXT);
		putc('\n', out);
	}
}
