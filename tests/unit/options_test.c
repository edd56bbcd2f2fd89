// SPDX-License-Identifier: GPL-2.0-only
/* What every command does with a wrong option, and with --help. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/gdb/command.h"
#include "cmd/import/command.h"
#include "cmd/lab/command.h"
#include "cmd/record/command.h"
#include "cmd/run/command.h"
#include "cmd/selftest/command.h"
#include "cmd/stat/command.h"
#include "cmd/why/command.h"
#include "common/macros.h"
#include "scratch.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "diff", cmd_diff },	      { "gdb", cmd_gdb },	{ "import", cmd_import },
	{ "lab", cmd_lab },	      { "record", cmd_record }, { "run", cmd_run },
	{ "selftest", cmd_selftest }, { "stat", cmd_stat },	{ "why", cmd_why },
};

static const struct command *command;

static int run_with(int (*run)(int argc, char **argv), const char *words)
{
	char line[128];

	snprintf(line, sizeof(line), "%s %s", command->name, words);
	return run_captured(run, line);
}

static void expect_refusal(const char *words, const char *reason)
{
	assert_int_equal(run_with(command->run, words), 2);
	assert_contains(captured.err, reason);
	assert_ptr_equal(strchr(captured.err, '\n'), strchr(captured.err, '\0') - 1);
}

static void a_wrong_option_is_named_in_one_line(void **state)
{
	(void)state;
	for (command = commands; command < commands + ARRAY_SIZE(commands); command++) {
		expect_refusal("--\033[2J=1", "has no option --\\x1b[2J;");
		expect_refusal("-zh", "has no option -z;");
		expect_refusal("-:", "has no option -:;");
		expect_refusal("--help=1", "--help takes no value");
	}
	command = &(struct command){ "run", cmd_run };
	expect_refusal("--flow -zq", "has no option -z;");
	expect_refusal("kernel -qo", "-o needs a value");
	expect_refusal("kernel --output", "--output needs a value");
}

static int run_on_a_full_disk(int argc, char **argv)
{
	int captured_out = dup(STDOUT_FILENO), full = open("/dev/full", O_WRONLY), status;

	dup2(full, STDOUT_FILENO);
	status = command->run(argc, argv);
	clearerr(stdout);
	dup2(captured_out, STDOUT_FILENO);
	close(captured_out);
	close(full);
	return status;
}

static void help_has_an_example_and_must_be_written(void **state)
{
	(void)state;
	for (command = commands; command < commands + ARRAY_SIZE(commands); command++) {
		assert_int_equal(run_with(command->run, "--help"), 0);
		assert_contains(captured.out, "\nExit status: ");
		assert_contains(captured.out, "\nExample");
		assert_int_equal(run_with(run_on_a_full_disk, "-h"), 2);
		assert_contains(captured.err, "No space left on device");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_wrong_option_is_named_in_one_line),
		scratch_test(help_has_an_example_and_must_be_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
