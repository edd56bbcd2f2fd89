// SPDX-License-Identifier: GPL-2.0-only
/* A remembered walk gives what a new one would, whatever has happened to the tables. */
#include "vmm/x86/tlb.h"

#include <asm/processor-flags.h>

#include "ram.h"
#include "seeded.h"
#include "unit.h"

#define TABLES 6 /* the pages behind the first; all entries point to them */
#define INDEXES 3
#define PRESENT 1U
#define USER_AND_ACCESSED 0x24U

static struct tlb tlb;
static unsigned int maps;

static u8 *map_and_count(struct phys_memory *memory, u64 address, bool write)
{
	(void)memory;
	maps++;
	return ram_memory.map(&ram_memory, address, write);
}

static struct phys_memory counting = { map_and_count };

static u64 random_table(void)
{
	return (1 + seeded_below(TABLES)) * PAGE_4K;
}

static u32 random_entry(void)
{
	return random_table() | (seeded_below(20) ? PRESENT : 0) |
	       (seeded_below(8) ? USER_AND_ACCESSED : seeded_below(0x40) & USER_AND_ACCESSED);
}

static void change_entry(bool wide, u64 table, size_t index)
{
	if (wide)
		ram_words(table)[index] = random_entry();
	else
		((u32 *)ram_words(table))[index] = random_entry();
}

static u64 random_linear(const struct paging *paging)
{
	unsigned int levels = paging->long_mode ? 4 : 2, bits = paging->cr4 & X86_CR4_PAE ? 9 : 10;
	u64 page = 0;

	while (levels--)
		page = page << bits | seeded_below(INDEXES);
	return page * PAGE_4K + seeded_below(PAGE_4K);
}

static void check_access(const struct paging *paging)
{
	u32 access = (seeded_below(2) ? WALK_USER : 0) | (seeded_below(2) ? WALK_FETCH : 0);
	u64 linear = random_linear(paging);
	const struct tlb_entry *page = tlb_find(&tlb, linear, access);
	struct translation found;

	assert_int_equal(!page, !!page_walk(paging, linear, access, WALK_PEEK, &found));
	if (!page)
		return;
	assert_ptr_equal(page->bytes + linear % PAGE_4K, ram + found.address);
	assert_int_equal(page->marked, found.marked);

	maps = 0;
	assert_ptr_equal(tlb_find(&tlb, linear, access), page);
	assert_int_equal(maps, 0);
}

static void check_mode(u64 cr4, bool long_mode)
{
	struct paging paging = { .memory = &counting,
				 .cr0 = X86_CR0_PG,
				 .cr4 = cr4,
				 .long_mode = long_mode,
				 .phys_bits = RAM_PHYS_BITS };

	seeded_start(cr4 + long_mode);
	for (unsigned int i = 0; i < TABLES * INDEXES; i++)
		change_entry(cr4, (1ULL + i / INDEXES) * PAGE_4K, i % INDEXES);

	/* Enough changes of the root for the epoch to go round several times. */
	for (unsigned int round = 0; round < 50000; round++) {
		if (round % 50 == 0) {
			if (cr4 && !long_mode)
				paging.pdptes[0] = random_table() | PRESENT;
			else
				paging.cr3 = random_table();
			tlb_follow(&tlb, &paging, 0);
		}
		if (!seeded_below(10))
			change_entry(cr4, random_table(), seeded_below(INDEXES));
		check_access(&paging);
	}
}

static void it_agrees_with_the_walker(void **state)
{
	(void)state;
	check_mode(0, false);
	check_mode(X86_CR4_PAE, false);
	check_mode(X86_CR4_PAE, true);
}

static void a_new_generation_maps_the_page_again(void **state)
{
	const struct paging paging = { .memory = &counting };

	(void)state;
	maps = 0;
	for (unsigned int use = 0; use < 6; use++) {
		tlb_follow(&tlb, &paging, use / 2);
		assert_ptr_equal(tlb_find(&tlb, PAGE_4K, WALK_FETCH)->bytes, ram + PAGE_4K);
		assert_int_equal(maps, 1 + use / 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_agrees_with_the_walker),
		cmocka_unit_test(a_new_generation_maps_the_page_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
