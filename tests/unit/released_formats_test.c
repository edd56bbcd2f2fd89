// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every reader opens the recording that the first release made in the lab with "run --flow". Its
 * guest was tests/guests/mix.c, with a fatal page fault added at the end.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/export/command.h"
#include "cmd/flow/command.h"
#include "cmd/gdb/command.h"
#include "gdb/packet.h"
#include "cmd/kvmtrace_format/command.h"
#include "cmd/log/command.h"
#include "made_recording.h"
#include "scratch.h"
#include "shell.h"
#include "cmd/stat/command.h"
#include "cmd/why/command.h"

#define SAMPLE "tests/data/recordings/format-1"
#define RECORDS 892
#define INSTRUCTIONS 1898

/* Users have such recordings. If a reader fails on these bytes, mend the reader. */
static const char checksums[] =
	"73ace7e71c44b02c8a1797d13c9359dcd1d9c2b383fdcc57b5278c546ffaeea7  events.kvmtrace.0\n"
	"05854d35ba2b1f20de32d5c7942f7cbb78596f2881dbae6c84a941b667ade960  manifest.json\n"
	"a9d6488509456afa6ec146232fd538f688c283a9730d639ed5714d8a79b5d90a  memory\n"
	"b89c6b91afb0417b77fea6dfdd7347a51e8200937fd949b880571e875e4a7e2a  symbols.elf\n"
	"ce5b92fc00e81918ffa4e4bc70130afba0644b4afa75bab3b8473f4179d59244  vcpu0.code\n"
	"e5d6aa89cac2289a31f51d73a02686bbaa135670c5d98c81a144022956b2c43a  vcpu0.pt\n";

static int enter(void **state)
{
	return scratch_enter(state) || symlink(source_path(SAMPLE), "rec");
}

static void expect_output(int (*command)(int argc, char **argv), const char *line, const char *part)
{
	assert_int_equal(run_captured(command, line), 0);
	assert_string_equal(captured.err, "");
	assert_contains(captured.out, part);
}

static size_t times_printed(const char *part)
{
	size_t count = 0;

	for (const char *at = captured.out; (at = strstr(at, part)); at++)
		count++;
	return count;
}

static void the_sample_is_as_it_was_made(void **state)
{
	(void)state;
	shell("export LC_ALL=C; (cd rec; sha256sum *) >sums");
	assert_file_holds("sums", checksums);
}

static void log_has_every_record(void **state)
{
	(void)state;
	expect_output(cmd_log, "log rec", "1378047745 (+        4000)  VMEXIT ");
	assert_int_equal(times_printed("\n"), RECORDS);
	assert_contains(captured.out, "[ MSR# = 0x00000175, data = 0x00000000 0000000b ]\n");
	assert_contains(captured.out, "[ vector = 0x0d, errorcode = 0x00000073 ]\n");
	expect_output(cmd_log, "log --names rec", "IO_INSTRUCTION at read_scratch+");
}

static void kvmtrace_format_has_every_record(void **state)
{
	(void)state;
	expect_output(cmd_kvmtrace_format, "kvmtrace_format rec/events.kvmtrace.0",
		      "[ MSR# = 0x00000175, data = 0x00000000 0000000b ]\n");
	assert_int_equal(times_printed("\n"), RECORDS);
}

static void diff_has_the_exits_on_both_sides(void **state)
{
	const json_t *row, *counts;

	(void)state;
	expect_output(cmd_diff, "diff --json rec rec", "read_scratch");
	row = row_named(captured_json(), "causes", "port 0x3ff read: COM1 scratch");
	counts = json_object_get(row, "count");
	assert_int_equal(json_integer_value(json_array_get(counts, 0)), 40);
	assert_int_equal(json_integer_value(json_array_get(counts, 1)), 40);
}

static void stat_has_every_exit(void **state)
{
	(void)state;
	expect_output(cmd_stat, "stat rec", "1 vCPU of pid 77, 21.9 ms\n");
	assert_contains(captured.out, " 160  3.67 ms  16.8%");
	assert_contains(captured.out, " 40   922 us  25.1%  21.3 us  21.4 us  83.5 us  83.5 us  "
				      "port 0x3ff read: COM1 scratch\n");
}

static void flow_has_every_instruction(void **state)
{
	(void)state;
	expect_output(cmd_flow, "flow --ips rec", "10000c\n");
	assert_int_equal(times_printed("\n"), INSTRUCTIONS);
	expect_output(cmd_flow, "flow rec", "[#UD invalid opcode at bad_opcode+0x1a]");
	assert_contains(captured.out, "[interrupt 0x50 at sleep_once+0xe]");
	assert_contains(captured.out, "1898 instructions, 0 gaps, last at crash+0x14\n");
	expect_output(cmd_flow, "flow --functions rec", " 264  13.91%         33  set_gate\n");
	expect_output(cmd_flow, "flow --insns rec", "call crash\n");
	expect_output(cmd_flow, "flow --packets rec", "TIP.PGE  0x10000c _start\n");
}

static void why_walks_the_saved_memory(void **state)
{
	(void)state;
	expect_output(cmd_why, "why rec", "#PF(0x2) at crash+0x19 (mix.c:81)");
	assert_contains(captured.out, "CR3 0x103000 > PML4E[0] 0x104027 > PDPTE[1] 0\n");
	assert_contains(captured.out, "> guest_main (mix.c:97) > crash; from the flow\n");
}

static void export_has_the_callers_of_each_exit(void **state)
{
	(void)state;
	expect_output(cmd_export, "export rec", "\"sleep_once\"");
	assert_int_equal(times_printed("\"port 0x3ff read: COM1 scratch\""), 40);
	expect_output(cmd_export, "export --folded --weight exits rec",
		      "\n_start;guest_main;use_devices;read_scratch;"
		      "port 0x3ff read: COM1 scratch 40\n");

	shell("cp -rL rec bare; chmod u+w bare; rm -f bare/symbols.elf");
	expect_output(cmd_export, "export --folded --weight exits bare",
		      ";port 0x3ff read: COM1 scratch 40\n");
	assert_int_equal(times_printed("[callers unknown]"), 0);
}

static void expect_reply(const char *request, const char *part)
{
	int input = dup(STDIN_FILENO), script = open("script", O_RDWR | O_CREAT | O_TRUNC, 0600);

	dprintf(script, "$%s#%02x", request, packet_checksum(request, strlen(request)));
	lseek(script, 0, SEEK_SET);
	dup2(script, STDIN_FILENO);
	close(script);
	expect_output(cmd_gdb, "gdb rec", part);
	dup2(input, STDIN_FILENO);
	close(input);
}

static void gdb_gets_the_final_state(void **state)
{
	(void)state;
	expect_reply("?", "$T0bthread:1;#"); /* SIGSEGV */
	expect_reply("g", "af14100000000000"); /* RIP */
	expect_reply("m103000,8", "$2740100000000000#");
	expect_reply("Qbtrace:pt", "$OK#");
}

#define sample_test(test) cmocka_unit_test_setup_teardown(test, enter, scratch_leave)

int main(void)
{
	const struct CMUnitTest tests[] = {
		sample_test(the_sample_is_as_it_was_made),
		sample_test(log_has_every_record),
		sample_test(kvmtrace_format_has_every_record),
		sample_test(diff_has_the_exits_on_both_sides),
		sample_test(stat_has_every_exit),
		sample_test(flow_has_every_instruction),
		sample_test(why_walks_the_saved_memory),
		sample_test(export_has_the_callers_of_each_exit),
		sample_test(gdb_gets_the_final_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
