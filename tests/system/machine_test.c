// SPDX-License-Identifier: GPL-2.0-only
/* Untraced guests find the machine as the manuals describe it, and each ending has its status. */
#include "check.h"
#include "results.h"
#include "text.h"

static void guest_passes(void **state)
{
	assert_guest_passed(*state);
}

static void string_output_arrives_in_order(void **state)
{
	assert_guest_passed(*state);
	assert_string_equal(result_output(*state), "forwards\nbackwards\nok\n");
}

static void failure_is_status_1(void **state)
{
	assert_status(*state, 1);
}

static void refusal_is_status_2(void **state)
{
	assert_status(*state, 2);
	assert_string_equal(result_output(*state), "");
	assert_contains(result_messages(*state), "Multiboot");
}

static void crash_is_status_3(void **state)
{
	assert_status(*state, 3);
}

static void hang_is_status_4(void **state)
{
	assert_status(*state, 4);
}

static void assert_ended_at(const char *run, const char *outcome, const char *label)
{
	const json_t *manifest = result_manifest(run);
	const json_t *vcpu = json_array_get(json_object_get(manifest, "final_state"), 0);
	struct image image = image_open(run);

	assert_string_equal(json_string_value(json_object_get(manifest, "outcome")), outcome);
	assert_string_equal(json_string_value(json_object_get(vcpu, "rip")),
			    text_format("%#lx", image_symbol(&image, label)));
	assert_exits_pair_up(result_events(run));
}

static void crash_is_recorded(void **state)
{
	assert_ended_at(*state, "crashed", "fatal_instruction");
}

static void hang_is_recorded(void **state)
{
	assert_ended_at(*state, "hung", "endless_loop");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		NAMED_TEST(guest_passes, "apic-64"),
		NAMED_TEST(guest_passes, "branches-16"),
		NAMED_TEST(guest_passes, "branches-32"),
		NAMED_TEST(guest_passes, "branches-64"),
		NAMED_TEST(guest_passes, "breakpoints-32"),
		NAMED_TEST(guest_passes, "breakpoints-64"),
		NAMED_TEST(guest_passes, "devices-32"),
		NAMED_TEST(guest_passes, "double_fault-64"),
		NAMED_TEST(guest_passes, "faults-32"),
		NAMED_TEST(guest_passes, "faults-64"),
		NAMED_TEST(guest_passes, "interrupts-32"),
		NAMED_TEST(guest_passes, "interrupts-64"),
		NAMED_TEST(guest_passes, "paging-32"),
		NAMED_TEST(guest_passes, "refusals-64"),
		NAMED_TEST(guest_passes, "rewrites-32"),
		NAMED_TEST(guest_passes, "rewrites-64"),
		NAMED_TEST(guest_passes, "spaces-64"),
		NAMED_TEST(guest_passes, "fast_timer-64"),
		NAMED_TEST(guest_passes, "stepping-32"),
		NAMED_TEST(guest_passes, "stepping-64"),
		NAMED_TEST(guest_passes, "xsave-64"),
		NAMED_TEST(string_output_arrives_in_order, "string_io-32"),
		NAMED_TEST(failure_is_status_1, "fails-32"),
		NAMED_TEST(refusal_is_status_2, "not-a-kernel"),
		NAMED_TEST(crash_is_status_3, "crashes-32"),
		NAMED_TEST(hang_is_status_4, "hangs-32"),
		NAMED_TEST(crash_is_recorded, "crashes-32"),
		NAMED_TEST(hang_is_recorded, "hangs-32"),
	};

	return cmocka_run_group_tests_name("machine", tests, NULL, NULL);
}
