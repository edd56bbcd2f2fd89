// SPDX-License-Identifier: GPL-2.0-only
#include "path.h"

#include <stdlib.h>

#include "check.h"

#define CONTEXT 5

void path_append(struct path *path, uint64_t address)
{
	if (path->count == path->capacity) {
		path->capacity = 2 * path->capacity + 1;
		path->addresses = reallocarray(path->addresses, path->capacity, sizeof(address));
		assert_non_null(path->addresses);
	}
	path->addresses[path->count++] = address;
}

struct path path_within(struct path path, uint64_t first, uint64_t last)
{
	struct path kept = {};

	for (size_t i = 0; i < path.count; i++)
		if (path.addresses[i] >= first && path.addresses[i] <= last)
			path_append(&kept, path.addresses[i]);
	assert_true(kept.count > 0);
	return kept;
}

struct path path_part(struct path path, size_t start, size_t count)
{
	assert_true(count > 0 && start < path.count && count <= path.count - start);
	return (struct path){ path.addresses + start, count, 0 };
}

size_t path_find(struct path path, uint64_t address)
{
	for (size_t i = 0; i < path.count; i++)
		if (path.addresses[i] == address)
			return i;
	fail_msg("%#lx is not on the path", address);
	return 0;
}

static void print_around(const char *name, struct path path, size_t place)
{
	print_error("%8s, %zu long:", name, path.count);
	for (size_t i = place > CONTEXT ? place - CONTEXT : 0;
	     i < path.count && i < place + CONTEXT; i++)
		print_error(i == place ? " [%lx]" : " %lx", path.addresses[i]);
	print_error("\n");
}

void assert_paths_equal(struct path actual, struct path expected)
{
	size_t same = 0;

	while (same < actual.count && same < expected.count &&
	       actual.addresses[same] == expected.addresses[same])
		same++;
	if (same == actual.count && same == expected.count)
		return;
	print_around("actual", actual, same);
	print_around("expected", expected, same);
	fail_msg("the paths part after %zu instructions", same);
}
