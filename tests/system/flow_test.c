// SPDX-License-Identifier: GPL-2.0-only
/* The decoded flow is what ran. QEMU's emulator is the reference, or the guest's own counts. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "plain_libipt.h"
#include "results.h"
#include "text.h"

#define SMALL_BUFFER_BYTES 4096
#define MANY_FILLS 5

/* A run is named GUEST.VARIANT. */
static char *guest_of(const char *run)
{
	return text_format("%.*s", (int)strcspn(run, "."), run);
}

static const json_t *only_stream(const char *run)
{
	const json_t *streams = json_object_get(result_manifest(run), "streams");

	assert_int_equal(json_array_size(streams), 1);
	return json_array_get(streams, 0);
}

static uint64_t take_hex(char **text)
{
	const char *start = *text;
	uint64_t value = strtoull(start, text, 16);

	assert_ptr_not_equal(*text, start);
	return value;
}

/* Fails on a gap too, or on anything else that the command has to say. */
static struct path decoded_path(const char *run)
{
	struct text text = text_of_command(text_format("ptvisor flow --ips %s.rec 2>&1", run));
	struct path path = {};
	char *line;

	assert_guest_passed(run);
	assert_int_equal(json_number(only_stream(run), "gaps"), 0);
	while ((line = text_take_line(&text))) {
		if (line[strspn(line, "0123456789abcdefx")])
			fail_msg("not an address: %s", line);
		path_append(&path, take_hex(&line));
	}
	return path;
}

/*
 * QEMU logs "Trace 0: HOST [CS_BASE/ADDRESS/..." before each instruction, and takes that back
 * with a "Stopped" line if it did not run it after all. It logs a REP instruction for each round.
 * Nothing else in these guests follows itself, so repeats are folded here, and only here.
 */
static struct path qemu_path(const char *guest)
{
	struct text log = text_of_file(text_format(GUEST_FOLDER "/%s.qemu", guest));
	uint64_t entry = image_open(guest).entry;
	struct path path = {};
	char *line;

	while ((line = text_take_line(&log))) {
		char *field = strchr(line, '/');
		uint64_t address;

		if (!strncmp(line, "Stopped", strlen("Stopped")))
			continue; /* its line comes again, as a repeat */
		assert_non_null(field);
		field++;
		address = take_hex(&field);
		if (path.count ? address != path.addresses[path.count - 1] : address == entry)
			path_append(&path, address);
	}
	assert_true(path.count > 0);
	return path;
}

static void flow_equals_qemus(void **state)
{
	assert_paths_equal(decoded_path(*state), qemu_path(guest_of(*state)));
}

static void small_buffer_fills_often(void **state)
{
	const json_t *stream = only_stream(*state);

	assert_int_equal(json_number(stream, "buffer_bytes"), SMALL_BUFFER_BYTES);
	assert_in_range(json_number(stream, "fills"), MANY_FILLS,
			json_number(stream, "trace_bytes") / SMALL_BUFFER_BYTES + 1);
}

static struct text trace_of(const char *run)
{
	return text_of_file(text_format("%s.rec/vcpu0.pt", run));
}

static struct plain_flow plain_flow_of(const char *run)
{
	struct image image = image_open(guest_of(run));

	return plain_decode(trace_of(run), &image);
}

static void plain_libipt_decodes_it(void **state)
{
	assert_paths_equal(plain_flow_of(*state).path, qemu_path(guest_of(*state)));
}

static void packets_are_compressed(void **state)
{
	struct text trace = trace_of(*state);
	struct packet_counts counts = plain_count_packets(trace);

	assert_true(counts.psbs > 1);
	assert_int_equal(counts.overflows, 0);
	assert_true(counts.tnt_bits > counts.tnts);
	assert_true(counts.short_tips > counts.tips / 2);
	/* Most returns are a TNT bit. */
	assert_true(counts.tips < plain_flow_of(*state).returns);
}

static void one_stop_per_branch(void **state)
{
	struct plain_flow flow = plain_flow_of(*state);
	size_t stops = json_number(only_stream(*state), "stops");

	print_message("%zu stops for %zu branches in %zu instructions\n", stops, flow.branches,
		      flow.path.count);
	assert_in_range(stops, 1, flow.branches * 3 / 2);
	assert_true(stops < flow.path.count / 2);
}

/* The guest printed "executed ADDRESS COUNT" for places whose runs it counted itself. */
static void flow_has_the_guests_counts(void **state)
{
	struct path path = decoded_path(*state);
	char *report = strstr(result_output(*state), "executed");

	assert_true(path.count && path.addresses[0] == image_open(guest_of(*state)).entry);
	assert_non_null(report);
	for (; report; report = strstr(report, "executed")) {
		uint64_t address, expected, count = 0;

		report += strlen("executed");
		address = take_hex(&report);
		expected = take_hex(&report);
		for (size_t i = 0; i < path.count; i++)
			count += path.addresses[i] == address;
		if (count != expected)
			fail_msg("%#" PRIx64 " ran %" PRIu64 " times, but is listed %" PRIu64
				 " times",
				 address, expected, count);
	}
}

static void call_tree_names_functions(void **state)
{
	struct text tree = text_of_command(text_format("ptvisor flow %s.rec", (char *)*state));
	static const char *const in_order[] = { "guest_main", "sum_down_from", "fibonacci",
						"near_branches", "guest_exit" };

	for (size_t i = 0; i < ARRAY_SIZE(in_order); i++) {
		assert_contains(tree.bytes, in_order[i]);
		tree.bytes = strstr(tree.bytes, in_order[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		NAMED_TEST(flow_equals_qemus, "branches-16.traced"),
		NAMED_TEST(flow_equals_qemus, "branches-32.traced"),
		NAMED_TEST(flow_equals_qemus, "branches-64.traced"),
		NAMED_TEST(flow_equals_qemus, "branches-16.small"),
		NAMED_TEST(flow_equals_qemus, "branches-32.small"),
		NAMED_TEST(flow_equals_qemus, "branches-64.small"),
		NAMED_TEST(flow_equals_qemus, "branches-64.intercepted"),
		NAMED_TEST(small_buffer_fills_often, "branches-16.small"),
		NAMED_TEST(small_buffer_fills_often, "branches-32.small"),
		NAMED_TEST(small_buffer_fills_often, "branches-64.small"),
		NAMED_TEST(plain_libipt_decodes_it, "branches-32.traced"),
		NAMED_TEST(plain_libipt_decodes_it, "branches-64.small"),
		NAMED_TEST(packets_are_compressed, "branches-64.traced"),
		NAMED_TEST(one_stop_per_branch, "branches-32.traced"),
		NAMED_TEST(one_stop_per_branch, "branches-64.traced"),
		NAMED_TEST(call_tree_names_functions, "branches-64.traced"),
		NAMED_TEST(flow_has_the_guests_counts, "interrupts-32.traced"),
		NAMED_TEST(flow_has_the_guests_counts, "interrupts-64.traced"),
		NAMED_TEST(flow_has_the_guests_counts, "faults-32.traced"),
		NAMED_TEST(flow_has_the_guests_counts, "faults-64.traced"),
		NAMED_TEST(flow_has_the_guests_counts, "faults-64.no-faults"),
		NAMED_TEST(flow_has_the_guests_counts, "stepping-32.traced"),
		NAMED_TEST(flow_has_the_guests_counts, "stepping-64.traced"),
		NAMED_TEST(flow_has_the_guests_counts, "breakpoints-32.traced"),
		NAMED_TEST(flow_has_the_guests_counts, "breakpoints-64.traced"),
		NAMED_TEST(flow_has_the_guests_counts, "paging-32.traced"),
		NAMED_TEST(flow_has_the_guests_counts, "double_fault-64.traced"),
	};

	return cmocka_run_group_tests_name("flow", tests, NULL, NULL);
}
