// SPDX-License-Identifier: GPL-2.0-only
/*
 * A recording of each released format opens whole. They are of the example kernel, made in the lab
 * with "ptvisor run --flow", and are never made again.
 */
#include <unistd.h>

#include "cmd/export/command.h"
#include "cmd/flow/command.h"
#include "cmd/log/command.h"
#include "cmd/stat/command.h"
#include "scratch.h"

static void expect_output(int (*command)(int argc, char **argv), const char *line, const char *part)
{
	assert_int_equal(run_captured(command, line), 0);
	assert_string_equal(captured.err, "");
	assert_contains(captured.out, part);
}

static size_t lines_printed(void)
{
	size_t lines = 0;

	for (const char *at = captured.out; *at; at++)
		lines += *at == '\n';
	return lines;
}

static void format_1_opens_whole(void **state)
{
	(void)state;
	assert_int_equal(symlink(source_path("tests/data/recordings/format-1"), "rec"), 0);
	expect_output(cmd_log, "log rec", "port = 0x00f4");
	assert_int_equal(lines_printed(), 527);
	expect_output(cmd_flow, "flow --ips rec", "10000c\n");
	assert_int_equal(lines_printed(), 2560);
	expect_output(cmd_flow, "flow rec", "page_fault_entry [#PF page fault at use_heap+0x1d]");
	expect_output(cmd_flow, "flow --insns rec", "call handle_page_fault\n");
	expect_output(cmd_flow, "flow --packets rec", "TIP.PGE  0x10000c _start\n");
	expect_output(cmd_stat, "stat rec", "port 0x3f8 write");
	expect_output(cmd_export, "export rec", "factorial");
}

int main(void)
{
	const struct CMUnitTest tests[] = { scratch_test(format_1_opens_whole) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
