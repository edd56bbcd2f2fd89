// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/stat/command.h"
#include "cmd/why/command.h"
#include "common/colour.h"
#include "common/macros.h"
#include "made_recording.h"
#include "screen.h"

static void set_variable(const char *name, const char *value)
{
	assert_int_equal(value ? setenv(name, value, 1) : unsetenv(name), 0);
}

static void a_terminal_gets_colour_unless_the_user_declines(void **state)
{
	static const struct {
		const char *term, *no_color, *bad;
	} cases[] = {
		{ "xterm", NULL, "\033[31m" }, { "xterm", "", "\033[31m" }, { "xterm", "0", "" },
		{ "dumb", NULL, "" },	       { NULL, NULL, "" },
	};
	struct screen screen = screen_open();
	FILE *terminal = fdopen(screen.terminal, "w");

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		set_variable("TERM", cases[i].term);
		set_variable("NO_COLOR", cases[i].no_color);
		assert_string_equal(palette_for(terminal)->bad, cases[i].bad);
	}
	fclose(terminal);
	screen_close(screen);
}

static void a_pipe_gets_none_and_errno_is_kept(void **state)
{
	int ends[2];
	FILE *piped;

	(void)state;
	set_variable("TERM", "xterm");
	set_variable("NO_COLOR", NULL);
	assert_int_equal(pipe(ends), 0);
	piped = fdopen(ends[1], "w");
	errno = ENOSPC;
	assert_string_equal(palette_for(piped)->bad, "");
	assert_int_equal(errno, ENOSPC);
	fclose(piped);
	close(ends[0]);
}

static int (*command)(int argc, char **argv);
static char *shown;

static int run_on_a_terminal(int argc, char **argv)
{
	int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO), status;
	struct screen screen = screen_open();

	dup2(screen.terminal, STDOUT_FILENO);
	dup2(screen.terminal, STDERR_FILENO);
	status = command(argc, argv);
	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);
	close(out);
	close(err);
	close(screen.terminal);
	shown = screen_close(screen);
	return status;
}

static void remove_colours(char *text)
{
	for (char *start; (start = strchr(text, '\033'));) {
		const char *rest = strchr(start, 'm') + 1;

		memmove(start, rest, strlen(rest) + 1);
	}
}

static void colour_is_all_that_a_terminal_adds(void **state)
{
	static const struct {
		int (*command)(int argc, char **argv);
		const char *line, *coloured;
	} cases[] = {
		{ cmd_stat, "stat --top 1 old", "\033[1m\n    exits" },
		{ cmd_diff, "diff --top 1 old new", "\033[32m  -330 ns    gone\033[m" },
		{ cmd_diff, "diff --top 1 new old", "\033[31m  +330 ns     new\033[m" },
		{ cmd_why, "why old", "\033[1mStopped on vCPU 0" },
		{ cmd_why, "why absent", "\033[1mcolour_test:\033[m cannot open" },
	};

	(void)state;
	set_variable("TERM", "xterm");
	set_variable("NO_COLOR", NULL);
	made_sample("old", "");
	made_begin("new", "");
	made_end();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int status;

		command = cases[i].command;
		status = run_captured(run_on_a_terminal, cases[i].line);
		assert_contains(shown, cases[i].coloured);
		remove_colours(shown);
		assert_int_equal(run_captured(command, cases[i].line), status);
		assert_string_equal(shown, status ? captured.err : captured.out);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_terminal_gets_colour_unless_the_user_declines),
		cmocka_unit_test(a_pipe_gets_none_and_errno_is_kept),
		scratch_test(colour_is_all_that_a_terminal_adds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
