// SPDX-License-Identifier: GPL-2.0-only
/* QEMU's command line, and what its monitor says. */
#include <sys/wait.h>

#include "cmd/record/command.h"
#include "common/macros.h"
#include "launch/qemu_flags.h"
#include "launch/qemu_monitor.h"
#include "scratch.h"

#define RESUME "{\"timestamp\": {\"seconds\": 1}, \"event\": \"RESUME\"}\r\n"
#define SHUTDOWN(reason) "{\"event\": \"SHUTDOWN\", \"data\": {\"reason\": \"" reason "\"}}\r\n"

static int check(int argc, char **argv)
{
	(void)argc;
	return qemu_check_flags(argv);
}

static void every_spelling_of_the_flags_is_taken(void **state)
{
	static const char *const lines[] = {
		"qemu-system-x86_64 " QEMU_FLAGS,
		"qemu-system-i386 --enable-kvm -machine q35,kernel_irqchip=split",
		"qemu-system-x86_64 -M accel=kvm:tcg -M kernel-irqchip=split -m",
		"/usr/bin/kvm -M kernel-irqchip=split",
		"qemu-system-x86_64 -readconfig vm.cfg",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_int_equal(run_captured(check, lines[i]), 0);
}

static void expect_refusal(const char *line, const char *words)
{
	assert_int_equal(run_captured(cmd_record, line), 2);
	assert_contains(captured.err, words);
}

static void a_forgotten_flag_is_named(void **state)
{
	(void)state;
	expect_refusal("record --native qemu-system-x86_64 -cdrom kvm", "add " QEMU_FLAGS);
	expect_refusal("record --native -- qemu-system-x86_64 -enable-kvm",
		       "add -M kernel-irqchip=split,smm=off");
	expect_refusal("record --native -- qemu-system-x86_64 " QEMU_FLAGS " -M smm=on",
		       "replace smm=on");
	expect_refusal("record --flow", "needs a command");
	expect_refusal("record -x true", "record has no option -x");
}

/* A byte at a time, as a socket may give them. */
static enum guest_outcome outcome_of(const char *replies, int status)
{
	struct monitor monitor = {};
	enum guest_outcome outcome;

	for (const char *at = replies; *at; at++)
		monitor_take(&monitor, at, 1);
	capture_begin();
	outcome = monitor_conclude(&monitor, status);
	capture_end();
	return outcome;
}

static void endings_are_told_apart(void **state)
{
	(void)state;
	assert_int_equal(outcome_of(RESUME SHUTDOWN("guest-shutdown"), 0), OUTCOME_POWERED_OFF);
	assert_int_equal(outcome_of("not JSON\n" RESUME SHUTDOWN("guest-reset"), 0),
			 OUTCOME_CRASHED);
	assert_int_equal(outcome_of(RESUME SHUTDOWN("host-signal"), 0), OUTCOME_ERROR);
	assert_int_equal(outcome_of(RESUME, W_EXITCODE(1, 0)), OUTCOME_POWERED_OFF);
	assert_int_equal(outcome_of(RESUME, W_EXITCODE(11, 0)), OUTCOME_FAILED);
	assert_contains(captured.err, "wrote 0x5");
	assert_int_equal(outcome_of("", W_EXITCODE(1, 0)), OUTCOME_ERROR);
	assert_int_equal(outcome_of(RESUME, W_EXITCODE(0, SIGABRT)), OUTCOME_ERROR);
	assert_contains(captured.err, "SIGABRT");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(every_spelling_of_the_flags_is_taken),
		scratch_test(a_forgotten_flag_is_named),
		scratch_test(endings_are_told_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
