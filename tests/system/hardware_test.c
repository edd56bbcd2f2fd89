// SPDX-License-Identifier: GPL-2.0-only
/* The hardware unit without linear addresses, and when that unit is the default. */
#include <glob.h>
#include <string.h>

#include "check.h"
#include "flows.h"
#include "ptvisor/control.h"
#include "results.h"

#define SELFTEST_BASE 0x20000ULL
#define SELFTEST_ROUNDS 20

/* NULL without flow. */
static const char *unit_of(const char *run)
{
	const json_t *config = json_object_get(result_manifest(run), "flow_config");

	return json_string_value(json_object_get(config, "unit"));
}

static void real_mode_has_linear_addresses(void **state)
{
	assert_string_equal(unit_of(*state), "hardware");
	/* Its start, flat and above 1 MiB, is the hardware unit's. */
	assert_paths_equal(decoded_path(*state),
			   path_within(qemu_path(guest_of(*state)), 0, 0xfffff));
}

static void its_ranges_are_linear(void **state)
{
	struct path part = path_within(qemu_path(guest_of(*state)), 0x20280, 0x203ff);

	assert_true(part.count > 0);
	assert_paths_equal(decoded_path(*state), part);
}

static void a_low_stop_range_is_refused(void **state)
{
	assert_status(*state, 2);
	assert_contains(result_messages(*state), "a stop range below 4 GiB");
}

static void the_first_run_tests_the_unit(void **state)
{
	assert_guest_passed(*state);
	assert_contains(result_messages(*state), "testing this machine's Intel PT");
	assert_contains(result_messages(*state), "the traces part");
	assert_null(strstr(result_output(*state), "the traces part"));
	assert_null(unit_of(*state));
	assert_string_equal(result_output("verdict"), "failed\n");
}

/* Its guest goes to real mode once, and in each round calls 32-bit code that has a base. */
static void the_units_take_turns_in_the_selftest(void **state)
{
	unsigned int counts[PTV_CODE_CS_BASE + 1] = {};
	struct ptv_code_record record;
	struct text code;
	glob_t found;

	(void)state;
	assert_int_equal(glob("*selftest*/hardware.rec/vcpu0.code", 0, NULL, &found), 0);
	code = text_of_file(found.gl_pathv[0]);
	for (size_t at = 0; at < code.size; at += sizeof(record) + record.size) {
		memcpy(&record, code.bytes + at, sizeof(record));
		assert_in_range(record.kind, PTV_CODE_BYTES, PTV_CODE_CS_BASE);
		counts[record.kind]++;
		if (record.kind == PTV_CODE_CS_BASE)
			assert_int_equal(record.address >> 32, SELFTEST_BASE);
	}
	for (enum ptv_code_kind kind = PTV_CODE_SOFTWARE; kind <= PTV_CODE_CS_BASE; kind++)
		assert_int_equal(counts[kind], 1 + SELFTEST_ROUNDS);
}

static void assert_unit_without_a_test(const char *run, const char *unit)
{
	assert_null(strstr(result_messages(run), "testing this machine"));
	assert_string_equal(unit_of(run), unit);
}

static void software_is_chosen(void **state)
{
	assert_unit_without_a_test(*state, "software");
}

static void hardware_is_chosen(void **state)
{
	assert_unit_without_a_test(*state, "hardware");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		NAMED_TEST(real_mode_has_linear_addresses, "branches-16.asked"),
		NAMED_TEST(its_ranges_are_linear, "branches-16.part"),
		NAMED_TEST(a_low_stop_range_is_refused, "stop"),
		NAMED_TEST(hardware_is_chosen, "branches-16.asked"),
		NAMED_TEST(the_first_run_tests_the_unit, "first"),
		cmocka_unit_test(the_units_take_turns_in_the_selftest),
		NAMED_TEST(software_is_chosen, "second"),
		NAMED_TEST(software_is_chosen, "recorded"),
		NAMED_TEST(hardware_is_chosen, "proven"),
		NAMED_TEST(software_is_chosen, "proven-stop"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
