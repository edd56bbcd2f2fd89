// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <pty.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/colour.h"
#include "common/macros.h"
#include "unit.h"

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
	int master, slave;
	FILE *terminal;

	(void)state;
	assert_int_equal(openpty(&master, &slave, NULL, NULL, NULL), 0);
	terminal = fdopen(slave, "w");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		set_variable("TERM", cases[i].term);
		set_variable("NO_COLOR", cases[i].no_color);
		assert_string_equal(palette_for(terminal)->bad, cases[i].bad);
	}
	fclose(terminal);
	close(master);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_terminal_gets_colour_unless_the_user_declines),
		cmocka_unit_test(a_pipe_gets_none_and_errno_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
