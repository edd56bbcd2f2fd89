// SPDX-License-Identifier: GPL-2.0-only
#include "common/option_list.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

static void add_rows(struct option_list *list, const struct option_row *row,
		     const struct option_row *group, size_t base)
{
	for (; row && (row->letter || row->name || row->heading || row->group); row++) {
		if (row->group) {
			add_rows(list, row->group, row, base + row->offset);
		} else {
			assert(list->count < OPTION_LIST_MAX);
			list->items[list->count++] = (struct listed_option){ row, group, base };
		}
	}
}

void option_list_init(struct option_list *list, const struct option_table *table)
{
	list->count = 0;
	add_rows(list, table->rows, NULL, 0);
}

/* Returns its width. */
static int print_label(const struct option_row *row)
{
	int width = row->letter ? printf("-%c%s", row->letter, row->name ? ", " : "") : 0;

	width += printf("%s", row->name ?: "");
	return width + (row->value ? printf(" %s", row->value) : 0);
}

static void print_description(const char *text, int width, int column)
{
	do {
		int length = strcspn(text, "\n");

		printf("%*s%.*s\n", MAX(column - width, 1), "", length, text);
		text += length;
		width = 0;
	} while (*text++);
}

void option_list_print_help(const struct option_list *list, const struct option_table *table)
{
	int width = 0;

	fputs(table->usage, stdout);
	for_each_listed(item, list) {
		const struct option_row *row = item->row;

		if (row->heading) {
			printf("\n%s\n", row->heading);
			continue;
		}
		if (item == list->items)
			putchar('\n');
		if (width)
			width += printf(", ");
		else
			width = printf("  %s", table->aligns_names && !row->letter ? "    " : "");
		width += print_label(row);
		if (row->help) {
			print_description(row->help, width, table->help_column);
			width = 0;
		}
	}
	printf("\n%s", table->epilogue);
}

static void print_flag(const char *flag, const struct option_row *row)
{
	fputs(flag, stdout);
	if (row->value)
		printf(" %s", row->value);
	for (const struct option_choice *choice = row->choices; choice && choice->name; choice++)
		printf(" %s", choice->name);
	putchar('\n');
}

void option_list_print_flags(const struct option_list *list)
{
	for_each_listed(item, list) {
		if (item->row->letter)
			print_flag((char[]){ '-', item->row->letter, '\0' }, item->row);
		if (item->row->name)
			print_flag(item->row->name, item->row);
	}
}
