// SPDX-License-Identifier: GPL-2.0-only
/* The module on a second implementation of VMX: the one that kvm_intel gives its guests. */
#include <string.h>

#include "check.h"
#include "event_parts.h"
#include "flows.h"
#include "results.h"
#include "rounds.h"
#include "text.h"

static void host_is_a_guest_of_kvm(void **state)
{
	(void)state;
	assert_contains(text_of_file("clocks").bytes, "kvm-clock");
}

static void events_are_exact(void **state)
{
	assert_guest_passed(*state);
	assert_exits_pair_up(result_events(*state));
	for (enum part part = PART_NONE + 1; part < PARTS; part++)
		assert_part(*state, part);
}

static void counts_are_exact(void **state)
{
	assert_rounds_are_logged(*state);
	assert_rounds_are_traced(*state);
}

static void flow_equals_qemus(void **state)
{
	assert_paths_equal(decoded_path(*state), qemu_path(guest_of(*state)));
}

static void crash_is_explained(void **state)
{
	const char *report =
		text_of_command(text_format("ptvisor why %s.rec", (char *)*state)).bytes;

	assert_status(*state, 3);
	assert_contains(report, "the instruction fetch at 0x40000000");
	assert_contains(report, "call rdi");
	assert_contains(report, "from the flow");
}

static void host_has_no_complaint(void **state)
{
	const char *log = text_of_file("kernel.log").bytes;

	(void)state;
	if (strstr(log, "Call Trace:") || strstr(log, "<3>"))
		fail_msg("the kernel complained:\n%s", log);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(host_is_a_guest_of_kvm),
		NAMED_TEST(events_are_exact, "all"),
		NAMED_TEST(counts_are_exact, "rounds"),
		NAMED_TEST(flow_equals_qemus, "rewrites-32.traced"),
		NAMED_TEST(crash_is_explained, "crash"),
		cmocka_unit_test(host_has_no_complaint),
	};

	return cmocka_run_group_tests_name("nested", tests, NULL, NULL);
}
