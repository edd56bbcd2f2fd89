/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a format table as people have it: saved on any system, or copied from a web page. */
#ifndef TOOLS_FORMAT_TABLE_FILE_H
#define TOOLS_FORMAT_TABLE_FILE_H

#include <stdio.h>

#include "format/table.h"

#define TABLE_MAX_BYTES (1U << 20)

/*
 * Fills and seals an empty table, which must be freed in any case. -1 after a message that names
 * the first bad line.
 */
int table_load_file(struct format_table *table, FILE *file, const char *name);

#endif
