// SPDX-License-Identifier: GPL-2.0-only
/* Output through ToPA tables, good and bad. */
#include "pt/topa.h"

#include "ram.h"
#include "seeded.h"
#include "unit.h"

#define TABLE 0x1000
#define FIRST 0x4000
#define SECOND 0x8000
#define SIZE_8K (1ULL << PT_TOPA_SIZE_SHIFT)

static const struct rtit_caps caps = { .phys_bits = RAM_PHYS_BITS };
static struct rtit_regs regs;
static struct topa_output out;
static u8 pattern[4 * PAGE_4K];

static void start(u64 first, u64 second, u64 third)
{
	ram_clear(NULL);
	memcpy(ram_words(TABLE), (u64[]){ first, second, third }, 3 * sizeof(u64));
	regs = (struct rtit_regs){ .ctl = PT_CTL_TOPA, .output_base = TABLE };
	out = (struct topa_output){ .regs = &regs, .memory = &ram_memory, .caps = &caps };
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = 1 + i % 251;
}

static void fills_regions_in_order_and_wraps(void **state)
{
	(void)state;
	start(FIRST | SIZE_8K | PT_TOPA_INT, SECOND, TABLE | PT_TOPA_END);
	topa_write(&out, pattern, 8191);
	assert_false(out.pmi);
	topa_write(&out, pattern + 8191, 11);
	assert_true(out.pmi);
	assert_int_equal(regs.output_ptrs, PT_PTRS(1, 10));
	assert_memory_equal(ram + FIRST, pattern, 8192);
	assert_memory_equal(ram + SECOND, pattern + 8192, 10);

	topa_write(&out, pattern, PAGE_4K);
	assert_int_equal(regs.output_ptrs, PT_PTRS(0, 10));
	assert_memory_equal(ram + FIRST, pattern + PAGE_4K - 10, 10);
	assert_int_equal(regs.status, 0);
}

static void stop_cuts_at_the_end_of_its_region(void **state)
{
	(void)state;
	start(FIRST | PT_TOPA_STOP, SECOND, TABLE | PT_TOPA_END);
	topa_write(&out, pattern, PAGE_4K + 5);
	assert_int_equal(regs.status, PT_STATUS_STOPPED);
	assert_int_equal(PT_PTRS_INDEX(regs.output_ptrs), 0);
	assert_int_equal(PT_PTRS_OFFSET(regs.output_ptrs), PAGE_4K);
	assert_int_equal(ram[SECOND], 0);
}

static void bad_entries_set_the_error_bit(void **state)
{
	static const u64 tables[][2] = {
		{ TABLE | PT_TOPA_END, 0 },
		{ FIRST | BIT(1), 0 },
		{ FIRST | BIT(10), 0 },
		{ FIRST | BIT_ULL(RAM_PHYS_BITS), 0 },
		{ (FIRST + PAGE_4K) | SIZE_8K, 0 },
		{ RAM_BYTES, 0 },
		{ FIRST, TABLE | PT_TOPA_END | PT_TOPA_INT },
		{ FIRST, TABLE | PT_TOPA_END | PT_TOPA_STOP },
		{ FIRST, RAM_BYTES | PT_TOPA_END },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(tables) / sizeof(tables[0]); i++) {
		start(tables[i][0], tables[i][1], 0);
		topa_write(&out, pattern, PAGE_4K + 1);
		assert_int_equal(regs.status, PT_STATUS_ERROR);
	}
}

static void bad_registers_set_the_error_bit(void **state)
{
	(void)state;
	start(FIRST, TABLE | PT_TOPA_END, 0);
	regs.output_ptrs = PT_PTRS(0, PAGE_4K);
	topa_write(&out, pattern, 1);
	assert_int_equal(regs.status, PT_STATUS_ERROR);

	start(FIRST, TABLE | PT_TOPA_END, 0);
	regs.output_base += 0x80;
	topa_write(&out, pattern, 1);
	assert_int_equal(regs.status, PT_STATUS_ERROR);
}

static void a_single_range_goes_round(void **state)
{
	(void)state;
	start(0, 0, 0);
	regs = (struct rtit_regs){ .output_base = FIRST + 0x100, .output_ptrs = 0xff };
	topa_write(&out, pattern, 0x105);
	assert_int_equal(regs.output_ptrs, 5ULL << 32 | 0xff);
	assert_memory_equal(ram + FIRST + 0x100, pattern + 0x100, 5);
	assert_memory_equal(ram + FIRST + 0x105, pattern + 5, 0xfb);
	assert_int_equal(ram[FIRST + 0x200], 0);
}

static void a_bad_single_range_sets_the_error_bit(void **state)
{
	static const u64 ranges[][2] = {
		{ FIRST, 0x17f }, /* a mask with a hole */
		{ FIRST + 0x80, 0xff },
		{ FIRST, 0x100ULL << 32 | 0xff },
		{ RAM_BYTES, 0xff },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(ranges) / sizeof(ranges[0]); i++) {
		start(0, 0, 0);
		regs = (struct rtit_regs){ .output_base = ranges[i][0],
					   .output_ptrs = ranges[i][1] };
		topa_write(&out, pattern, 1);
		assert_int_equal(regs.status, PT_STATUS_ERROR);
	}
}

static u64 random_entry(void)
{
	u64 entry = seeded_below(RAM_BYTES / PAGE_4K + 8) * PAGE_4K;

	for (unsigned int bit = 0; bit < 8; bit += 2)
		entry |= seeded_below(8) ? 0 : BIT(bit);
	return entry;
}

/* They may point at themselves and past the end of memory. ASan watches the writes. */
static void random_tables_end_in_a_known_state(void **state)
{
	unsigned int errors = 0, stops = 0;

	(void)state;
	seeded_start(1);
	for (int round = 0; round < 300; round++) {
		start(round % 4 ? random_entry() : TABLE, random_entry(), random_entry());
		topa_write(&out, pattern, sizeof(pattern));
		assert_int_equal(regs.status & ~(PT_STATUS_ERROR | PT_STATUS_STOPPED), 0);
		errors += !!(regs.status & PT_STATUS_ERROR);
		stops += !!(regs.status & PT_STATUS_STOPPED);
	}
	assert_in_range(errors, 1, 299);
	assert_in_range(stops, 1, 299);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fills_regions_in_order_and_wraps),
		cmocka_unit_test(stop_cuts_at_the_end_of_its_region),
		cmocka_unit_test(bad_entries_set_the_error_bit),
		cmocka_unit_test(bad_registers_set_the_error_bit),
		cmocka_unit_test(a_single_range_goes_round),
		cmocka_unit_test(a_bad_single_range_sets_the_error_bit),
		cmocka_unit_test(random_tables_end_in_a_known_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
