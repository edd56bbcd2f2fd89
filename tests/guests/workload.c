// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* Compiled, branchy C for the benchmarks. It prints the TSC ticks of its second round. */
#include "bench.h"
#include "runtime/guest.h"

#define KEYS 400

struct node {
	struct node *child[2];
	uint32_t key;
};

static uint32_t keys[KEYS];
static struct node nodes[KEYS];

static void shuffle(void)
{
	uint32_t state = 1;

	for (size_t i = 0; i < KEYS; i++) {
		state = state * 1664525 + 1013904223;
		keys[i] = state >> 12;
	}
}

/* It starts a page, so that a filter on guest_main() is on the page of all that is timed. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static DISTINCT __attribute__((aligned(PAGE_BYTES))) void quicksort(uint32_t *first, size_t count)
{
	size_t below = 0;

	if (count < 2)
		return;
	for (size_t i = 0; i < count; i++) {
		uint32_t key = first[i];

		if (key <= first[count - 1]) {
			first[i] = first[below];
			first[below++] = key;
		}
	}
	quicksort(first, below - 1);
	quicksort(first + below, count - below);
}

static DISTINCT void insert(struct node **root, struct node *node)
{
	while (*root)
		root = &(*root)->child[node->key > (*root)->key];
	*root = node;
}

static DISTINCT unsigned int digit_sum(uint32_t value)
{
	unsigned int sum = 0;

	for (; value; value /= 10)
		sum += value % 10;
	return sum;
}

static DISTINCT uint64_t timed_round(void)
{
	uint64_t start = __builtin_ia32_rdtsc();
	struct node *root = NULL;
	unsigned int sum = 0;

	shuffle();
	for (size_t i = 0; i < KEYS; i++) {
		nodes[i] = (struct node){ .key = keys[i] };
		insert(&root, &nodes[i]);
		sum += digit_sum(keys[i]);
	}
	quicksort(keys, KEYS);
	CHECK(sum && keys[0] <= keys[1]);
	return __builtin_ia32_rdtsc() - start;
}

#define page_of(function) ((uintptr_t)(function) / PAGE_BYTES)

void guest_main(void)
{
	uint64_t ticks;

	CHECK(page_of(guest_main) == page_of(quicksort) &&
	      page_of(guest_main) == page_of(timed_round));
	timed_round();
	outb(BENCH_PORT, 0);
	ticks = timed_round();
	print("ticks");
	print_hex(ticks);
	print("\n");
}
