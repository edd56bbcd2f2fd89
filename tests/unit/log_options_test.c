// SPDX-License-Identifier: GPL-2.0-only
/* The filters, names and following of ptvisor log, and the options of kvmtrace. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "cmd/kvmtrace/command.h"
#include "cmd/log/command.h"
#include "events/reader.h"
#include "made_recording.h"

#define log_of(arguments) run_captured(cmd_log, "log " arguments)
#define kvmtrace(arguments) run_captured(cmd_kvmtrace, "kvmtrace " arguments)

/* The time and the event of each line that was captured. */
static void expect_lines(int status, const char *expected)
{
	char brief[1024] = "", *end = brief;

	for (char *rest = captured.out; *rest;) {
		char *line = strsep(&rest, "\n"), *name = strchr(line, ')') + 3;

		end += sprintf(end, "%ld:%.*s ", strtol(line, NULL, 10), (int)strcspn(name, " "),
			       name);
	}
	assert_string_equal(brief, expected);
	assert_int_equal(status, 0);
}

static void expect_error(int status, const char *reason)
{
	assert_contains(captured.err, reason);
	assert_int_equal(status, 2);
}

static void test_filters(void **state)
{
	(void)state;
	made_sample("rec", "");
	expect_lines(log_of("-e hlt,CPUID* -e HLT rec"), "7000:CPUID 7000:CPUID_INDEX 8000:HLT ");
	expect_lines(log_of("--from 3000 --to 3110 rec"), "3000:VMEXIT 3000:IO_READ 3110:VMENTRY ");
	expect_lines(log_of("--from 2us --to 0.00211ms rec"),
		     "3000:VMEXIT 3000:IO_READ 3110:VMENTRY ");
	expect_lines(log_of("--vcpu 0 --pid 7 -e INTR rec"), "21000:INTR ");
	expect_lines(log_of("--vcpu 1 rec"), "");
	expect_lines(log_of("--pid 8 rec"), "");
	assert_contains(captured.err, "no record is within the limits of --pid\n");
	expect_lines(log_of("--pid 7 -e LMSW rec"), "");
	assert_string_equal(captured.err, "");

	assert_int_equal(log_of("-e IO_READ rec"), 0);
	assert_contains(captured.out, "\n3000 (+        1000)  IO_READ");

	expect_error(log_of("-e IO rec"), "no event is named 'IO'");
	expect_error(log_of("--from -1 rec"), "--from takes a time");
	expect_error(log_of("--to 1.5 rec"), "--to takes a time");
	expect_error(log_of("--to 99999999999999999999 rec"), "--to takes a time");
}

static void test_names(void **state)
{
	(void)state;
	made_sample("rec", "");
	assert_int_equal(log_of("--names rec"), 0);
	assert_contains(captured.out, " [ IO_INSTRUCTION at first+0x4 ]\n");
	assert_contains(captured.out, " [ port 0x3fd read: COM1 line status, size = 1 ]\n");
	assert_contains(captured.out, " [ MSR 0x830 write: x2APIC ICR, value = 0x100000040 ]\n");
	assert_contains(captured.out, " [ CPUID at 0x5000 ]\n");
	assert_contains(captured.out,
			" [ exception 13: #GP general protection, errorcode = 0x0 ]\n");
	assert_contains(captured.out, " [ vector = 0xfd ]\n");

	made_begin("rec", "");
	made_exit(0, 1, 0x80000021, 0x3000);
	made_end();
	assert_int_equal(log_of("-n rec"), 0);
	assert_contains(captured.out,
			"[ INVALID_STATE (failed entry) at a;\"b\\\\xc2\\x9b\xff ]\n");
}

static void test_a_record_has_the_time_of_its_exit_after_a_migration(void **state)
{
	(void)state;
	made_begin("rec", "");
	made_exit(0, 100, REASON_IO, 0);
	made_exit(1, 150, REASON_HLT, 0);
	made_end();
	write_words("rec/events.kvmtrace.1", PTV_RECORD_MAGIC,
		    TIMED(PTV_EVENT_CONTINUED, 0, 0, 200), UNTIMED(PTV_EVENT_IO_VALUE, 0, 0),
		    TIMED(PTV_EVENT_VMENTRY, 0, 0, 300));
	expect_lines(log_of("rec"),
		     "100:VMEXIT 150:VMEXIT 200:CONTINUED 100:IO_VALUE 300:VMENTRY ");
}

static void expect_times(struct log_reader *reader, const char *expected)
{
	char times[64] = "", *end = times;

	for (const struct log_event *event; (event = log_reader_next(reader));)
		end += sprintf(end, "%d ", (int)event->record.time);
	assert_string_equal(times, expected);
}

/* The test plays the recorder, which reaches the second CPU's log late. */
static void test_following_keeps_the_order(void **state)
{
	struct log_reader *reader;
	int lock;

	(void)state;
	made_begin("rec", "");
	setbuf(made_log, NULL);
	lock = open("rec", O_RDONLY);
	assert_int_equal(flock(lock, LOCK_EX), 0);
	made_entry(0, 10);
	made_entry(0, 30);
	reader = log_reader_open("rec", true);
	expect_times(reader, "");

	write_words("rec/events.kvmtrace.1", PTV_RECORD_MAGIC, TIMED(PTV_EVENT_VMENTRY, 1, 0, 20));
	made_words(UNTIMED(PTV_EVENT_VMENTRY | PTV_RECORD_TIMED, 0, 0));
	assert_true(log_reader_wait(reader));
	expect_times(reader, "10 ");
	assert_true(log_reader_wait(reader));
	expect_times(reader, "20 30 ");

	made_words(40, 0);
	made_end();
	close(lock);
	assert_true(log_reader_wait(reader));
	expect_times(reader, "40 ");
	assert_false(log_reader_wait(reader));
	assert_int_equal(log_reader_close(reader), READ_WHOLE);

	expect_lines(log_of("--follow --vcpu 1 rec"), "20:VMENTRY ");
}

static void test_collector_options(void **state)
{
	(void)state;
	assert_int_equal(kvmtrace("-V"), 0);
	assert_contains(captured.out, "kvmtrace");
	expect_error(kvmtrace("-w 1"), "give -o NAME");
	expect_error(kvmtrace("-o x -b 16385"), "from 1 to 16384");
	expect_error(kvmtrace("--output x --stopwatch 0"), "-w takes a time");
	expect_error(
		kvmtrace("-o x --relay /d --output-dir . --buffer-size 16384 --num-sub-buffers 65"),
		"over 1024 MiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(test_filters),
		scratch_test(test_names),
		scratch_test(test_a_record_has_the_time_of_its_exit_after_a_migration),
		scratch_test(test_following_keeps_the_order),
		scratch_test(test_collector_options),
	};

	return cmocka_run_group_tests_name("log options", tests, NULL, NULL);
}
