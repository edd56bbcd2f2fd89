/* SPDX-License-Identifier: GPL-2.0-only */
/* The addresses of the instructions that ran, in order. */
#ifndef SYSTEM_PATH_H
#define SYSTEM_PATH_H

#include <stddef.h>
#include <stdint.h>

struct path {
	uint64_t *addresses;
	size_t count, capacity;
};

void path_append(struct path *path, uint64_t address);

/* The addresses from first to last, both included. */
struct path path_within(struct path path, uint64_t first, uint64_t last);

/* So many addresses, from this index on. They must be there. */
struct path path_part(struct path path, size_t start, size_t count);

/* The index of the first visit, which must be there. */
size_t path_find(struct path path, uint64_t address);

/* A failure prints the two paths around the place where they part. */
void assert_paths_equal(struct path actual, struct path expected);

#endif
