/* SPDX-License-Identifier: GPL-2.0-only */
/* Symbols as text, in the lines of nm, System.map and /proc/kallsyms: ADDRESS [SIZE] TYPE NAME. */
#ifndef TOOLS_SYMBOLS_MAP_H
#define TOOLS_SYMBOLS_MAP_H

#include <stddef.h>
#include <stdint.h>

#define SYMBOL_MAP_MAX_BYTES (256U << 20)

struct map_line {
	uint64_t address;
	uint64_t size; /* 0 if the map gives none */
	char type;
	const char *name;
};

struct symbol_map {
	char *text; /* owns the names */
	struct map_line *lines; /* by address, and then as in the file */
	size_t count;
};

/* Reads to the end of fd. -1 after a message; the caller frees text and lines even then. */
int symbol_map_read(struct symbol_map *map, int fd, const char *name);

#endif
