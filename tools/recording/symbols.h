/* SPDX-License-Identifier: GPL-2.0-only */
/* Names for code addresses: an ELF file's functions, and its assembly labels outside them. */
#ifndef TOOLS_RECORDING_SYMBOLS_H
#define TOOLS_RECORDING_SYMBOLS_H

#include <libelf.h>
#include <stdint.h>
#include <stdio.h>

#include "recording/folder.h"

struct symbol {
	uint64_t address;
	uint64_t size; /* a label reaches to the next symbol, or to the end of its section */
	const char *name; /* untrusted: print it with put_text() */
};

/* Zeroed, it is a valid empty table. */
struct symbols {
	Elf *elf; /* owns the names */
	struct symbol *sorted;
	size_t count;
};

/* fd is not kept. On failure the table is empty, after a message that names it. */
int symbols_load(struct symbols *symbols, int fd, const char *name);

/* The symbols of a recording. If it has none, or bad ones, the table is empty. */
void symbols_of_recording(struct symbols *symbols, const struct folder *folder);

void symbols_free(struct symbols *symbols);

/* The symbol that covers the address, or NULL. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

/* Prints "name", "name+0x1c" or "0x10001c". */
void symbols_print(const struct symbols *symbols, uint64_t address, FILE *out);

#endif
