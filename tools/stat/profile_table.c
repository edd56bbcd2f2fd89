// SPDX-License-Identifier: GPL-2.0-only
/*
 * A new row starts with the weight of the heaviest row that was ever dropped, as in the Space-Saving
 * algorithm. So it needs to outweigh only the noise around it, and not the rows that came early.
 */
#include "stat/profile_table.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/message.h"

static int compare_keys(const void *left, const void *right)
{
	const struct profile_key *a = left, *b = right;
	int order = compare_numbers(a->place, b->place) ?: compare_numbers(a->reason, b->reason);

	return order ?: cause_compare(&a->cause, &b->cause);
}

void profile_table_init(struct profile_table *table, size_t limit, size_t cells)
{
	*table = (struct profile_table){ .rows = SET_OF(struct profile_row, compare_keys),
					 .limit = limit,
					 .budget.spare = cells };
}

static size_t size_of(const struct profile_row *row)
{
	return MAX(row->part_count, 1);
}

static void clear_row(struct profile_table *table, struct profile_row *row)
{
	for (size_t i = 0; i < row->part_count; i++)
		tally_clear(&row->parts[i].tally, &table->budget);
	free(row->parts);
	table->size -= size_of(row) - 1;
	*row = (struct profile_row){ .key = row->key };
}

static void clear_rows(struct profile_table *table)
{
	for (size_t i = 0; i < table->rows.count; i++)
		clear_row(table, table->rows.items[i]);
	tally_clear(&table->overflow, &table->budget);
}

void profile_table_free(struct profile_table *table)
{
	clear_rows(table);
	set_free(&table->rows);
}

static struct weight weight_of(const struct profile_row *row)
{
	struct weight weight = row->head_start;

	for (size_t i = 0; i < row->part_count; i++) {
		weight.count += row->parts[i].tally.count;
		weight.time = add_times(weight.time, row->parts[i].tally.total);
	}
	return weight;
}

static int most_exits_first(const void *left, const void *right)
{
	return compare_numbers(weight_of(right).count, weight_of(left).count);
}

static int most_time_first(const void *left, const void *right)
{
	return compare_numbers(weight_of(right).time, weight_of(left).time);
}

/* Sorts the list, and moves its first rows into the table until that has the size. */
static int keep_first(struct profile_table *table, struct set *rows, set_order *order, size_t size)
{
	size_t taken = 0;

	set_sort(rows, order);
	for (; taken < rows->count && table->size < size; taken++) {
		struct profile_row *row = rows->items[taken];

		if (!set_add(&table->rows, row))
			return -1;
		table->size += size_of(row);
	}
	rows->items += taken;
	rows->count -= taken;
	return 0;
}

static int drop_row(struct profile_table *table, struct profile_row *row)
{
	struct weight weight = weight_of(row);
	int result = 0;

	table->dropped.count = MAX(table->dropped.count, weight.count);
	table->dropped.time = MAX(table->dropped.time, weight.time);
	for (size_t i = 0; i < row->part_count; i++)
		result |= tally_move(&table->overflow, &row->parts[i].tally, &table->budget);
	free(row->parts);
	return result;
}

/* A quarter of the room goes to the rows with the most exits, and one to those with the most time. */
static int drop_lighter_half(struct profile_table *table)
{
	struct set all = table->rows, rest = all;
	int result;

	table->rows = SET_OF(struct profile_row, compare_keys);
	table->size = 0;
	table->state = TABLE_SIFTED;
	result = keep_first(table, &rest, most_exits_first, table->limit / 4) ?:
			 keep_first(table, &rest, most_time_first, table->limit / 2);
	for (size_t i = 0; i < rest.count; i++)
		result |= drop_row(table, rest.items[i]);
	set_free(&all);
	return result;
}

static struct tally *find_part(const struct profile_row *row, const struct cause *cause)
{
	for (size_t i = 0; i < row->part_count; i++)
		if (row->many || !cause_compare(&row->parts[i].cause, cause))
			return &row->parts[i].tally;
	return NULL;
}

static struct tally *join_parts(struct profile_table *table, struct profile_row *row)
{
	row->many = true;
	for (; row->part_count > 1; table->size--)
		if (tally_move(&row->parts->tally, &row->parts[--row->part_count].tally,
			       &table->budget))
			return NULL;
	return &row->parts->tally;
}

/* While it recounts, a table lets the rows that it has grow into as much room again. */
static struct tally *add_part(struct profile_table *table, struct profile_row *row,
			      const struct cause *cause)
{
	struct row_part *parts;

	if (row->part_count == MAX_CAUSES_APART ||
	    (row->part_count && table->size >= 2 * table->limit))
		return join_parts(table, row);
	parts = reallocarray(row->parts, row->part_count + 1, sizeof(*parts));
	if (!parts) {
		message("out of memory");
		return NULL;
	}
	row->parts = parts;
	table->size += row->part_count > 0;
	parts[row->part_count] = (struct row_part){ .cause = *cause };
	return &parts[row->part_count++].tally;
}

struct tally *profile_table_tally(struct profile_table *table, const struct profile_key *key,
				  const struct cause *cause)
{
	struct profile_row *row = set_find(&table->rows, key);
	struct tally *tally = row ? find_part(row, cause) : NULL;

	if (tally)
		return tally;
	if (table->size >= table->limit && table->state >= TABLE_RECOUNTING) {
		table->state = TABLE_CLOSED;
	} else if (table->size >= table->limit) {
		if (drop_lighter_half(table))
			return NULL;
		row = set_find(&table->rows, key);
	}
	if (row)
		return add_part(table, row, cause);
	if (table->state == TABLE_CLOSED)
		return &table->overflow;

	row = set_add(&table->rows,
		      &(struct profile_row){ .key = *key, .head_start = table->dropped });
	if (!row)
		return NULL;
	table->size++;
	return add_part(table, row, cause);
}

int profile_table_restart(struct profile_table *table)
{
	bool sifted = table->state == TABLE_SIFTED;

	if (sifted && drop_lighter_half(table))
		return -1;
	clear_rows(table);
	if (!sifted) {
		set_free(&table->rows);
		profile_table_init(table, table->limit, table->budget.spare);
	}
	table->budget.misplaced = 0;
	table->state = TABLE_RECOUNTING;
	return 0;
}
