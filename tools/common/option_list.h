/* SPDX-License-Identifier: GPL-2.0-only */
/* A table's rows in one list, with its groups opened, and that list as text. */
#ifndef TOOLS_COMMON_OPTION_LIST_H
#define TOOLS_COMMON_OPTION_LIST_H

#include "common/options.h"

#define OPTION_LIST_MAX 64

struct listed_option {
	const struct option_row *row; /* an option or a heading */
	const struct option_row *group; /* the innermost, or NULL */
	size_t base; /* the offset of the struct that holds the row's field */
};

struct option_list {
	struct listed_option items[OPTION_LIST_MAX];
	unsigned int count;
};

#define for_each_listed(item, list)                            \
	for (const struct listed_option *item = (list)->items; \
	     item < (list)->items + (list)->count; item++)

void option_list_init(struct option_list *list, const struct option_table *table);

void option_list_print_help(const struct option_list *list, const struct option_table *table);

/* A line "FLAG [KIND [CHOICE]...]" for each letter and name, which manual/completion.bash reads. */
void option_list_print_flags(const struct option_list *list);

#endif
