// SPDX-License-Identifier: GPL-2.0-only
/* Sizes and times, as people type them. */
#include <stdio.h>

#include "common/macros.h"
#include "common/quantity.h"
#include "scratch.h"
#include "seeded.h"

#define REFUSED 0

struct spelling {
	const char *text;
	uint64_t value;
};

static uint64_t size_of(const char *text)
{
	uint64_t bytes;
	int result;

	capture_begin();
	result = parse_size("--size", text, 1, 1ULL << 50, &bytes);
	capture_end();
	assert_int_equal(result != 0, strstr(captured.err, "--size takes") != NULL);
	return result ? REFUSED : bytes;
}

static uint64_t ms_of(const char *text)
{
	uint64_t ms;
	int result;

	capture_begin();
	result = parse_duration("--time", text, &ms);
	capture_end();
	assert_int_equal(result != 0, strstr(captured.err, "--time takes") != NULL);
	return result ? REFUSED : ms;
}

static void sizes_may_have_fractions(void **state)
{
	static const struct spelling sizes[] = {
		{ "1.5G", 1536 * MIB },
		{ "0.5m", 512 * KIB },
		{ ".25GiB", 256 * MIB },
		{ "1.5K", 1536 },
		{ "2 GB", 2 * GIB },
		{ "4096B", 4096 },
		{ "1T", 1024 * GIB },
		{ "1.3G", 340788 * 4096ULL },
		{ "1.5", REFUSED },
		{ "1,5G", REFUSED },
		{ "1.5.1G", REFUSED },
		{ "1e3K", REFUSED },
		{ "-1G", REFUSED },
		{ "G", REFUSED },
		{ "inf", REFUSED },
		{ "", REFUSED },
		{ "1GG", REFUSED },
		{ "1025T", REFUSED },
		{ "18446744073709551617", REFUSED },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_int_equal(size_of(sizes[i].text), sizes[i].value);
}

static void times_may_have_several_units_and_long_ones(void **state)
{
	static const struct spelling times[] = {
		{ "1m30s", 90000 },	 { "2min", 120000 },	  { "5sec", 5000 },
		{ "1h 30min", 5400000 }, { "2 minutes", 120000 }, { "1d", 86400000 },
		{ "1s500ms", 1500 },	 { "10S", 10000 },	  { "2000\u00b5s", 2 },
		{ "0.5", 500 },		 { "1m30", REFUSED },	  { "30s1m", REFUSED },
		{ "1m1m", REFUSED },	 { "1:30", REFUSED },	  { "1 30s", REFUSED },
		{ "2mi", REFUSED },	 { "min", REFUSED },	  { "1m-1s", REFUSED },
		{ "366d", REFUSED },	 { "", REFUSED },
	};
	uint64_t ns;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		assert_int_equal(ms_of(times[i].text), times[i].value);
	assert_false(text_is_time("5", "", &ns));
}

static void any_time_is_exact_to_the_nanosecond(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < 2000; seed++) {
		size_t hours, minutes, part;
		char text[64];
		uint64_t ns;

		seeded_start(seed);
		hours = seeded_below(9000);
		minutes = seeded_below(60);
		part = seeded_below(NS_PER_SECOND);
		sprintf(text, "%zuh%zum7.%09zus", hours, minutes, part);
		assert_true(text_is_time(text, "", &ns));
		assert_int_equal(ns, ((hours * 60 + minutes) * 60 + 7) * NS_PER_SECOND + part);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(sizes_may_have_fractions),
		scratch_test(times_may_have_several_units_and_long_ones),
		scratch_test(any_time_is_exact_to_the_nanosecond),
	};

	return cmocka_run_group_tests_name("quantity", tests, NULL, NULL);
}
