// SPDX-License-Identifier: GPL-2.0-only
/* Rows are matched by name, since addresses change between builds and reasons between vendors. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cmd/stat/print.h"
#include "common/colour.h"
#include "common/json_text.h"
#include "common/macros.h"
#include "common/message.h"

#define PLAIN_COLUMNS "%9s %9s %9s   %8s %8s "
#define CHANGE_COLUMNS "%9s %7s"
#define COLUMNS PLAIN_COLUMNS CHANGE_COLUMNS "  "

struct change {
	const char *name;
	const struct figures *before;
	const struct figures *after;
};

struct changes {
	struct change *rows; /* the largest change of time first */
	size_t count;
};

static const struct figures nothing;

/* Source lines move with every edit, and are left out. */
static const enum section_id compared[] = { SECTION_REASONS, SECTION_CAUSES, SECTION_FUNCTIONS };

#define COMPARED_END (compared + ARRAY_SIZE(compared))

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return compare_numbers(distance(b->before->total, b->after->total),
			       distance(a->before->total, a->after->total)) ?:
	       compare_numbers(distance(b->before->count, b->after->count),
			       distance(a->before->count, a->after->count)) ?:
	       strcmp(a->name, b->name);
}

static int match_rows(struct changes *changes, const struct set *before, const struct set *after)
{
	changes->rows = calloc(before->count + after->count + 1, sizeof(*changes->rows));
	changes->count = 0;
	if (!changes->rows)
		return fail("out of memory");
	for (size_t i = 0; i < before->count; i++) {
		const struct report_row *old = before->items[i], *new = set_find(after, old);

		changes->rows[changes->count++] =
			(struct change){ old->name, &old->figures, new ? &new->figures : &nothing };
	}
	for (size_t i = 0; i < after->count; i++) {
		const struct report_row *new = after->items[i];

		if (!set_find(before, new))
			changes->rows[changes->count++] =
				(struct change){ new->name, &nothing, &new->figures };
	}
	qsort(changes->rows, changes->count, sizeof(struct change), compare_changes);
	return 0;
}

static struct label signed_label(uint64_t before, uint64_t after, struct label size)
{
	return before == after ? label("=") : label("%c%s", after > before ? '+' : '-', size.text);
}

static struct label ratio_label(const struct figures *before, const struct figures *after)
{
	double ratio = (double)after->total / (double)MAX(before->total, 1);

	if (!before->count != !after->count)
		return label(after->count ? "new" : "gone");
	if (!before->total || before->total == after->total)
		return (struct label){};
	return ratio < 10 ? label("%+.1f%%", 100 * (ratio - 1)) : label("x%.0f", ratio);
}

static const char *colour_of(const struct change *change, const struct palette *colours)
{
	if (change->after->total == change->before->total)
		return "";
	return change->after->total < change->before->total ? colours->good : colours->bad;
}

static void print_change(const struct change *change, FILE *out)
{
	const struct figures *before = change->before, *after = change->after;
	const struct palette *colours = palette_for(out);
	struct label exits = label("%" PRIu64, distance(before->count, after->count));
	struct label time = duration_label(distance(before->total, after->total));

	fprintf(out, PLAIN_COLUMNS, label("%" PRIu64, before->count).text,
		label("%" PRIu64, after->count).text,
		signed_label(before->count, after->count, exits).text,
		duration_label(before->total).text, duration_label(after->total).text);
	fprintf(out, "%s" CHANGE_COLUMNS "%s  ", colour_of(change, colours),
		signed_label(before->total, after->total, time).text,
		ratio_label(before, after).text, colours->plain);
	put_text(out, change->name);
	putc('\n', out);
}

static void print_heading(const char *heading, FILE *out)
{
	print_strong(out, "\n" COLUMNS "%s\n", "old exits", "new exits", "change", "old time",
		     "new time", "change", "", heading);
}

static void print_caveats(const struct origin *before, const struct origin *after, FILE *out)
{
	if (before->time != after->time)
		fputs("The times are of different kinds, and may not be comparable.\n", out);
	if (before->vendor != after->vendor)
		fputs("Intel and AMD have different exit reasons; causes and functions still match.\n",
		      out);
	if (before->intercepts != after->intercepts &&
	    !strcmp(before->hypervisor.text, after->hypervisor.text))
		fputs("The intercepts differ, so some exits happen in only one of the two.\n", out);
}

static int print_section(const struct report *before, const struct report *after,
			 enum section_id id, const struct print_style *style)
{
	struct changes changes;
	size_t shown;

	if (match_rows(&changes, &before->sections[id], &after->sections[id]))
		return -1;
	shown = rows_to_show(style, changes.count);
	if (shown)
		print_heading(section_heading(id), style->out);
	for (size_t i = 0; i < shown; i++)
		print_change(&changes.rows[i], style->out);
	if (shown < changes.count)
		fprintf(style->out, COLUMNS "(%zu more)\n", "", "", "", "", "", "", "",
			changes.count - shown);
	free(changes.rows);
	return 0;
}

int diff_print_text(const struct report *before, const struct report *after,
		    const struct print_style *style)
{
	print_text_header(before, "Before: ", style->out);
	print_text_header(after, "After:  ", style->out);
	print_caveats(&before->origin, &after->origin, style->out);
	print_heading("vCPU time", style->out);
	for (enum exit_class id = 0; id < EXIT_CLASSES; id++)
		print_change(&(struct change){ class_heading(id), &before->classes[id],
					       &after->classes[id] },
			     style->out);
	for (const enum section_id *id = compared; id < COMPARED_END; id++) {
		if (*id == SECTION_FUNCTIONS && before->has_symbols != after->has_symbols)
			fputs("\nOnly one of the two has symbols, so functions are not compared.\n",
			      style->out);
		else if (print_section(before, after, *id, style))
			return -1;
	}
	return 0;
}

static void print_json_change(const struct change *change, FILE *out)
{
	fputs("{\"name\":", out);
	json_put_text(out, change->name);
	fprintf(out, ",\"count\":[%" PRIu64 ",%" PRIu64 "],\"total_ns\":[%" PRIu64 ",%" PRIu64 "]}",
		change->before->count, change->after->count, change->before->total,
		change->after->total);
}

int diff_print_json(const struct report *before, const struct report *after, FILE *out)
{
	fputs("{\"before\":{", out);
	print_json_header(before, out);
	fputs("},\"after\":{", out);
	print_json_header(after, out);
	putc('}', out);
	for (enum exit_class id = 0; id < EXIT_CLASSES; id++) {
		fprintf(out, ",\"%s\":", class_key(id));
		print_json_change(&(struct change){ class_key(id), &before->classes[id],
						    &after->classes[id] },
				  out);
	}
	for (const enum section_id *id = compared; id < COMPARED_END; id++) {
		struct changes changes;

		if (match_rows(&changes, &before->sections[*id], &after->sections[*id]))
			return -1;
		fprintf(out, ",\"%s\":[", section_key(*id));
		for (size_t i = 0; i < changes.count; i++) {
			fputs(i ? "," : "", out);
			print_json_change(&changes.rows[i], out);
		}
		putc(']', out);
		free(changes.rows);
	}
	fputs("}\n", out);
	return 0;
}
