// SPDX-License-Identifier: GPL-2.0-only
#include "rounds.h"

#include <string.h>

#include "check.h"
#include "flows.h"
#include "guests/rounds.h"
#include "results.h"

static uint64_t rounds_of(const char *run)
{
	char *report = strstr(result_output(run), "rounds ");

	assert_guest_passed(run);
	assert_non_null(report);
	report += strlen("rounds");
	return text_take_hex(&report);
}

static json_int_t exits_with_cause(const json_t *report, const char *cause)
{
	const json_t *row;
	size_t index;

	json_array_foreach(json_object_get(report, "causes"), index, row)
		if (!strncmp(json_string_value(json_object_get(row, "name")), cause, strlen(cause)))
			return json_number(row, "count");
	return 0;
}

void assert_rounds_are_logged(const char *run)
{
	const json_t *report = json_loads(
		text_of_command(text_format("ptvisor stat --json %s.rec", run)).bytes, 0, NULL);
	uint64_t rounds = rounds_of(run);

	assert_int_equal(json_number(result_manifest(run), "lost_records"), 0);
	assert_int_equal(exits_with_cause(report, "CPUID 0x1:"), rounds * ROUND_QUERIES);
	assert_int_equal(exits_with_cause(report, "port 0x80 write"), rounds * ROUND_POST_CODES);
	assert_int_equal(exits_with_cause(report, "port 0x3fd read"), rounds);
	assert_int_equal(exits_with_cause(report, "MSR 0xc0000103 write"), rounds);
	assert_int_equal(exits_with_cause(report, "MSR 0xc0000102 read"), rounds);
}

static size_t executions(struct path path, const char *symbol)
{
	struct image image = image_open("rounds-64");
	uint64_t address = image_symbol(&image, symbol);
	size_t count = 0;

	for (size_t i = 0; i < path.count; i++)
		count += path.addresses[i] == address;
	return count;
}

void assert_rounds_are_traced(const char *run)
{
	struct path path = decoded_path(run);

	assert_int_equal(executions(path, "work"), rounds_of(run));
	assert_int_equal(executions(path, "system_call"), rounds_of(run) * ROUND_SYSCALLS);
}
