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

/* A failure prints the two paths around the place where they part. */
void assert_paths_equal(struct path actual, struct path expected);

#endif
