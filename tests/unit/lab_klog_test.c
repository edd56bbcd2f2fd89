// SPDX-License-Identifier: GPL-2.0-only
/* What the lab shows of its kernel's log. */
#include <stdlib.h>

#include "lab/klog.h"
#include "scratch.h"
#include "seeded.h"

static const char panic[] = "[    1.5] sysrq: Trigger a crash\r\n"
			    "[    1.6] Kernel panic - not syncing: sysrq triggered crash\r\n"
			    "[    1.7] Call Trace:\r\n"
			    "[    1.8] ---[ end Kernel panic - not syncing ]---\r\n";

static struct klog klog;

/* Feeds a new log in pieces of random sizes. */
static void feed(const void *bytes, size_t size)
{
	capture_begin();
	klog = (struct klog){ .out = stderr };
	for (size_t at = 0, piece; at < size; at += piece) {
		piece = 1 + seeded_below(size - at);
		klog_feed_kernel(&klog, (const char *)bytes + at, piece);
	}
	capture_end();
}

static void feed_text(const char *text)
{
	feed(text, strlen(text));
}

static void only_the_modules_lines_are_shown(void **state)
{
	(void)state;
	feed_text("Next at t=0\n"
		  "[    0.000000] Linux version 6.1.0\r\n"
		  "[    1.000000] Warning: unable to open an initial console.\r\n"
		  "[    1.100000] ptvisor: loading out-of-tree module taints kernel.\r\n"
		  "[12345.200000] ptvisor: entry failed \033[2J\r\n"
		  "[    1.300000] other: no WARNING: here\r\n");
	assert_string_equal(captured.err, "ptvisor: entry failed \\x1b[2J\n");
	assert_false(klog.troubled);
}

static void a_bug_shows_what_led_to_it_and_all_that_follows(void **state)
{
	static const char log[] =
		"[ 1.0] before\n[ 1.1] BUG: scheduling while atomic\n[ 1.2] after\n";

	(void)state;
	feed_text(log);
	assert_string_equal(captured.err, log);
	assert_true(klog.troubled);
	assert_false(klog.dead);
}

static void a_panic_is_over_at_its_last_line(void **state)
{
	(void)state;
	feed(panic, sizeof(panic) - 2);
	assert_true(klog.troubled);
	assert_false(klog.dead);
	feed_text(panic);
	assert_true(klog.dead);
}

static void the_history_keeps_the_latest_lines(void **state)
{
	char log[1024] = "", *end = log;

	(void)state;
	for (int i = 0; i < 40; i++)
		end += sprintf(end, "[ 0.%d] line\n", i);
	stpcpy(end, "[ 1.0] WARNING: CPU: 0\n");
	feed_text(log);
	assert_string_equal(captured.err, strstr(log, "[ 0.24]"));
}

static void bochs_is_heard_when_it_refuses_an_entry(void **state)
{
	static const char log[] = "[CPU0  ] RDMSR: Unknown register 0x34\n"
				  "[CPU0  ] VMENTER FAIL: VMCS guest invalid CR0\n";

	(void)state;
	capture_begin();
	klog = (struct klog){ .out = stderr };
	klog_feed_bochs(&klog, log, strlen(log));
	capture_end();
	assert_string_equal(captured.err, "bochs: [CPU0  ] VMENTER FAIL: VMCS guest invalid CR0\n");
}

static void damaged_and_overlong_lines_stay_text(void **state)
{
	char log[3 * LOG_LINE_SIZE];

	(void)state;
	snprintf(log, sizeof(log), "%s[ 2.0] %*s\n", panic, 2 * LOG_LINE_SIZE, "x");
	seeded_start(1);
	for (int round = 0; round < 300; round++) {
		size_t size = strlen(log);
		uint8_t *damaged = seeded_damage(log, &size);

		feed(damaged, size);
		for (const char *at = captured.err; *at; at++)
			assert_true(*at == '\n' || (uint8_t)*at >= ' ');
		free(damaged);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_modules_lines_are_shown),
		cmocka_unit_test(a_bug_shows_what_led_to_it_and_all_that_follows),
		cmocka_unit_test(a_panic_is_over_at_its_last_line),
		cmocka_unit_test(the_history_keeps_the_latest_lines),
		cmocka_unit_test(bochs_is_heard_when_it_refuses_an_entry),
		cmocka_unit_test(damaged_and_overlong_lines_stay_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
