// SPDX-License-Identifier: GPL-2.0-only
/* ptvisor log and ptvisor flow, on a recording of version 1 that is spelled out here. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/flow/command.h"
#include "cmd/log/command.h"
#include "log_writer.h"
#include "pt_writer.h"
#include "seeded.h"

#define flow(arguments) run_captured(cmd_flow, "flow " arguments)
#define log_of(arguments) run_captured(cmd_log, "log " arguments)

static const char manifest[] =
	"{\"format\": \"ptvisor-recording\", \"version\": 1, \"complete\": true,\r\n"
	"\"cpu\": {\"family\": 6, \"model\": 255, \"stepping\": 1}, \"lost_records\": 0,\r\n"
	"\"logs\": [{\"cpu\": 10, \"bytes\": 48}], \"a later key\": \"../path\",\r\n"
	"\"streams\": [{\"vcpu\": 0, \"trace_bytes\": 32, \"code_bytes\": 31}]}\r\n";

static void write_stream(const char *trace, const char *code)
{
	struct flow_source source = writer_source();

	write_bytes(trace, source.trace.bytes, source.trace.size);
	write_bytes(code, source.code.bytes, source.code.size);
}

static int make_recording(void **state)
{
	if (scratch_enter(state) || mkdir("rec", 0700))
		return -1;
	write_text("rec/manifest.json", manifest);
	write_words("rec/events.kvmtrace.2", PTV_RECORD_MAGIC, TIMED(PTV_EVENT_VMENTRY, 0, 0, 100),
		    TIMED(PTV_EVENT_LOST, 0, 1, 300), 4);
	write_words("rec/events.kvmtrace.10", PTV_RECORD_MAGIC, TIMED(PTV_EVENT_VMEXIT, 0, 3, 250),
		    12, 0x1002, 0, UNTIMED(PTV_EVENT_HLT, 0, 0));

	/* call 1f; hlt; 1: ret */
	writer_reset();
	put_code(0x1000, "\xe8\x01\0\0\0\xf4\xc3", 7);
	put_start(0x1000, ptem_32bit);
	put_taken(true);
	put_stop(0x1006);
	write_stream("rec/vcpu0.pt", "rec/vcpu0.code");
	return 0;
}

#define recording_test(test) cmocka_unit_test_setup_teardown(test, make_recording, scratch_leave)

static void edit_manifest(const char *from, const char *to)
{
	const char *at = strstr(manifest, from);
	char text[1024];

	assert_non_null(at);
	snprintf(text, sizeof(text), "%.*s%s%s", (int)(at - manifest), manifest, to,
		 at + strlen(from));
	write_text("rec/manifest.json", text);
}

static void test_log(void **state)
{
	(void)state;
	assert_int_equal(log_of("rec"), 1);
	assert_contains(captured.err, "rec lacks 4 records");
	assert_string_equal(
		captured.out,
		"100 (+           0)  VMENTRY       vcpu = 0x00000000  pid = 0x00000007\n"
		"250 (+         150)  VMEXIT        vcpu = 0x00000000  pid = 0x00000007"
		" [ exitcode = 0x0000000c, rip = 0x00000000 00001002 ]\n"
		"250 (+           0)  HLT           vcpu = 0x00000000  pid = 0x00000007\n"
		"300 (+          50)  LOST          vcpu = 0x00000000  pid = 0x00000007"
		" [ records = 4 ]\n");

	edit_manifest("\"lost_records\": 0", "\"lost_records\": 9");
	assert_int_equal(log_of("rec"), 1);
	assert_contains(captured.err, "rec lacks 9 records");
	assert_int_equal(flow("rec"), 0);
}

static void test_flow_views(void **state)
{
	(void)state;
	edit_manifest("{", "\xef\xbb\xbf{");
	assert_int_equal(flow("rec"), 0);
	assert_string_equal(captured.out, "instructions    times  function\n"
					  "           3        1  0x1000\n"
					  "           1        1    0x1006\n"
					  "vCPU 0: 3 instructions, 0 gaps, last at 0x1005\n");
	assert_string_equal(captured.err, "");
	assert_int_equal(flow("--ips --last 2 rec"), 0);
	assert_string_equal(captured.out, "1006\n1005\n");
	assert_int_equal(flow("rec --last 9 --ips"), 0);
	assert_string_equal(captured.out, "1000\n1006\n1005\n");
}

static void test_second_vcpu_with_a_gap(void **state)
{
	(void)state;
	writer_reset();
	put_code(0xffffffff81000000, "\x74\x00\x90\x90", 4);
	put_start(0xffffffff81000000, ptem_64bit);
	put_taken(false);
	put_overflow(0xffffffff81000002);
	put_stop(0xffffffff81000004);
	write_stream("rec/vcpu3.pt", "rec/vcpu3.code");

	assert_int_equal(flow("--ips --vcpu 3 rec"), 1);
	assert_string_equal(captured.out, "ffffffff81000000\nffffffff81000002\nffffffff81000003\n");
	assert_contains(captured.err, "after line 1: gap near");
	assert_contains(captured.err, "gaps in the flow of vCPU 3: 1\n");
	assert_int_equal(flow("--ips --vcpu 3 --last 1 rec"), 0);
	assert_int_equal(flow("--ips rec"), 0);
	assert_contains(captured.err, "showing vCPU 0");
	assert_int_equal(flow("rec"), 1);
	assert_contains(captured.out, "vCPU 0: 3 instructions, 0 gaps");
	assert_contains(captured.out, "vCPU 3: 3 instructions, 1 gap,");
}

static void test_cut_short(void **state)
{
	(void)state;
	assert_int_equal(truncate("rec/events.kvmtrace.10", 36), 0);
	assert_int_equal(log_of("rec"), 1);
	assert_contains(captured.err, "cut short: events.kvmtrace.10 has 36 bytes, and 48 were");
	assert_contains(captured.out, "VMEXIT");

	assert_int_equal(unlink("rec/events.kvmtrace.10"), 0);
	assert_int_equal(log_of("rec"), 1);
	assert_contains(captured.err, "cut short: events.kvmtrace.10: No such file");

	edit_manifest("true", "false");
	assert_int_equal(flow("--ips rec"), 1);
	assert_contains(captured.err, "its recorder was killed");
	assert_string_equal(captured.out, "1000\n1006\n1005\n");

	assert_int_equal(unlink("rec/vcpu0.code"), 0);
	assert_int_equal(flow("rec"), 1);
	assert_contains(captured.out, "no code was recorded for 0x1000");
}

static void expect_error(int status, const char *reason)
{
	assert_contains(captured.err, reason);
	assert_int_equal(status, 2);
}

static void test_bad_manifests(void **state)
{
	static const char *const edits[][3] = {
		{ "\"version\": 1", "\"version\": 2", "version 2, and this ptvisor reads up to" },
		{ "\"version\": 1", "\"version\": \"1\"", "no valid \"version\"" },
		{ "ptvisor-recording", "other", "is not a recording" },
		{ "true", "1", "no valid \"complete\"" },
		{ "255", "256", "no valid \"model\"" },
		{ "\"cpu\": 10", "\"cpu\": \"../x\"", "no valid \"cpu\"" },
		{ "\"vcpu\": 0", "\"vcpu\": 4294967296", "no valid \"vcpu\"" },
		{ "48", "-48", "no valid \"bytes\"" },
		{ "\"streams\"", "\"rivers\"", "no valid \"streams\"" },
		{ "31}]}", "31", "rec/manifest.json:5: " },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(edits) / sizeof(*edits); i++) {
		edit_manifest(edits[i][0], edits[i][1]);
		expect_error(log_of("rec"), edits[i][2]);
	}
	assert_int_equal(truncate("rec/manifest.json", 1L << 30), 0);
	expect_error(log_of("rec"), "larger than 4 MiB");
}

static void test_wrong_calls_and_files(void **state)
{
	(void)state;
	expect_error(log_of("."), "it has no manifest.json");
	expect_error(log_of("rec rec"), "takes one recording");
	expect_error(flow("absent"), "No such file");
	expect_error(flow("--calls --ips rec"), "give one of");
	expect_error(flow("--last 0 rec"), "--last takes a number");
	expect_error(flow("--vcpu 1 rec"), "no flow of vCPU 1");

	assert_int_equal(mkfifo("rec/events.kvmtrace.3", 0600), 0);
	expect_error(log_of("rec"), "events.kvmtrace.3 is not a regular file");
	assert_int_equal(unlink("rec/vcpu0.pt"), 0);
	expect_error(flow("rec"), "record it with --flow");
	edit_manifest("\"complete\"", "\"flow\": true, \"complete\"");
	expect_error(flow("rec"), "flow was on, but");
}

static void test_damaged_manifests(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < 1000; seed++) {
		size_t size = strlen(manifest);
		uint8_t *damaged;
		int status;

		seeded_start(seed);
		damaged = seeded_damage(manifest, &size);
		write_bytes("rec/manifest.json", damaged, size);
		free(damaged);
		status = flow("--ips rec");
		assert_string_equal(captured.out, status == 2 ? "" : "1000\n1006\n1005\n");
		assert_int_equal(status != 0, captured.err[0] != '\0');
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		recording_test(test_log),
		recording_test(test_flow_views),
		recording_test(test_second_vcpu_with_a_gap),
		recording_test(test_cut_short),
		recording_test(test_bad_manifests),
		recording_test(test_wrong_calls_and_files),
		recording_test(test_damaged_manifests),
	};

	return cmocka_run_group_tests_name("readers", tests, NULL, NULL);
}
