// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/message.h"
#include "common/progress.h"
#include "scratch.h"
#include "screen.h"

#define ERASED "\r                            \r"

static time_t seconds = 1;

/* In place of libc's. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	(void)clock_id;
	*tp = (struct timespec){ .tv_sec = seconds };
	return 0;
}

static void work(enum progress_output output)
{
	progress_begin("reading", 200, output);
	progress_update(10);
	seconds++;
	progress_update(100);
	progress_update(110);
	message("news");
	seconds++;
	progress_update(300);
	progress_end();
	seconds++;
	progress_update(400);
}

/* What the work puts on a terminal at standard error. -1 sends standard output there too. */
static const char *screen_after(void (*run)(enum progress_output), enum progress_output output,
				int out)
{
	struct screen screen = screen_open();

	capture_begin();
	dup2(screen.terminal, STDERR_FILENO);
	dup2(out < 0 ? screen.terminal : out, STDOUT_FILENO);
	run(output);
	dup2(open("/dev/null", O_RDONLY), STDERR_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	capture_end();
	close(screen.terminal);
	return screen_close(screen);
}

static void a_terminal_shows_it_after_a_second(void **state)
{
	(void)state;
	assert_string_equal(screen_after(work, PROGRESS_PRINTS_AFTER, -1),
			    "\rprogress_test: reading:  50%" ERASED "progress_test: news\n"
			    "\rprogress_test: reading: 100%" ERASED);
}

static void timed_work(enum progress_output output)
{
	(void)output;
	progress_begin_timed("booting");
	progress_tick();
	seconds += 2;
	progress_tick();
	progress_end();
	seconds++;
	progress_tick();
}

static void work_of_unknown_size_counts_seconds(void **state)
{
	(void)state;
	assert_string_equal(screen_after(timed_work, PROGRESS_PRINTS_AFTER, -1),
			    "\rprogress_test: booting: 2.0 s\r                             \r");
}

static void it_keeps_out_of_the_way_of_output(void **state)
{
	int ends[2];

	(void)state;
	assert_int_equal(pipe(ends), 0);
	assert_string_equal(screen_after(work, PROGRESS_PRINTS_MEANWHILE, -1),
			    "progress_test: news\n");
	assert_string_equal(screen_after(work, PROGRESS_PRINTS_MEANWHILE, ends[1]),
			    "progress_test: news\n");
	assert_contains(screen_after(work, PROGRESS_PRINTS_MEANWHILE, creat("out", 0600)), "50%");
}

static void a_file_gets_none(void **state)
{
	(void)state;
	capture_begin();
	work(PROGRESS_PRINTS_AFTER);
	capture_end();
	assert_string_equal(captured.err, "progress_test: news\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_terminal_shows_it_after_a_second),
		cmocka_unit_test(work_of_unknown_size_counts_seconds),
		scratch_test(it_keeps_out_of_the_way_of_output),
		cmocka_unit_test(a_file_gets_none),
	};

	setenv("NO_COLOR", "1", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
