/* SPDX-License-Identifier: GPL-2.0-only */
/* The built-in format table: kvmtrace's, and ptvisor's own events. */
#ifndef TOOLS_FORMAT_TABLE_BUILTIN_H
#define TOOLS_FORMAT_TABLE_BUILTIN_H

#include <stdio.h>

#include "format/table.h"

/* Fills and seals an empty table, which must be freed in any case. -1 after a message. */
int table_load_builtin(struct format_table *table);

/* As a table file. */
void table_print_builtin(FILE *out);

#endif
