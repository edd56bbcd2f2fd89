// SPDX-License-Identifier: GPL-2.0-only
/* What goes into the lab. Busybox's cpio unpacks it into "lab" in a scratch folder. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lab/lab.h"
#include "lab/programs.h"
#include "scratch.h"

static struct payload payload;

static int enter(void **state)
{
	if (scratch_enter(state))
		return -1;
	payload = (struct payload){ .file = fopen("archive", "w") };
	return mkdir("lab", 0755) || setenv("PATH", "/usr/bin", 1);
}

static void unpack(void)
{
	payload_close(&payload);
	assert_int_equal(fclose(payload.file), 0);
	assert_int_equal(system("cd lab && " BUSYBOX " cpio -i <../archive 2>/dev/null"), 0);
}

/* Whether a shell command succeeds. $lab is the current folder's twin in the unpacked archive. */
static bool holds(const char *command)
{
	char line[512];

	snprintf(line, sizeof(line), "lab=\"lab$(pwd -P)\"; %s", command);
	return !system(line);
}

static void a_tree_arrives_as_it_is(void **state)
{
	(void)state;
	assert_true(holds("mkdir -p 'tree/a b/empty' && cd tree && cp /bin/tar 'a b' && : >none && "
			  "printf 1 >'new\nline' && printf 123 >é && ln -s /nowhere link"));
	assert_int_equal(payload_add_tree(&payload, "tree"), 0);
	assert_int_equal(payload_add_tree(&payload, "./tree//a b/../none"), 0);
	unpack();
	assert_true(holds("diff -r --no-dereference tree $lab/tree"));
	assert_true(holds("test -x $lab/tree/a?b/tar && ! test -x $lab/tree/none"));
}

static void a_route_keeps_its_links_and_takes_nothing_else(void **state)
{
	char real[PATH_MAX], expected[PATH_MAX];

	(void)state;
	assert_true(
		holds("mkdir -p a/b && touch a/file a/other && ln -s a/b one && ln -s one two"));
	assert_int_equal(payload_add_tree(&payload, "two/../file"), 0);
	assert_int_equal(payload_add_route(&payload, "two/new/", real), 0);
	unpack();

	assert_true(holds("test -L $lab/two -a -f $lab/two/../file -a ! -e $lab/a/other"));
	assert_non_null(realpath("a/b", expected));
	assert_string_equal(real + strlen(expected), "/new");
	assert_memory_equal(real, expected, strlen(expected));
}

static void a_script_brings_its_interpreter_and_that_its_libraries(void **state)
{
	(void)state;
	write_text("script", "#!/usr/bin/env bash\n");
	assert_int_equal(chmod("script", 0755), 0);
	assert_int_equal(programs_add_command(&payload, "./script"), 0);
	assert_int_equal(programs_add_command(&payload, "tar"), 0);
	assert_int_equal(programs_add_needs(&payload), 0);
	unpack();

	assert_true(holds("test -x lab/usr/bin/bash -a -f lab/lib/x86_64-linux-gnu/libtinfo.so.6"));
	assert_true(holds("test ! -e lab/usr/bin/tar")); /* an applet */
}

static void assert_refused(const char *path, const char *reason)
{
	int result;

	capture_begin();
	result = payload_add_tree(&payload, path);
	capture_end();
	assert_int_equal(result, -1);
	assert_non_null(strstr(captured.err, reason));
}

static void bad_paths_are_refused_with_the_reason(void **state)
{
	(void)state;
	assert_true(holds("ln -s loop loop && mkfifo pipe && truncate -s 513M huge"));
	assert_refused("missing", "No such file");
	assert_refused("missing/file", "No such file");
	assert_refused("loop", "Too many levels");
	assert_refused("pipe", "not a file or a folder");
	assert_refused("/proc/version", "the lab has its own /proc");
	assert_refused("huge", "at most 512 MiB");
	unpack();
}

static void wrong_calls_are_refused_with_the_reason(void **state)
{
	static const char *const cases[][2] = {
		{ "lab", "needs a command" },
		{ "lab --cpus 0 true", "--cpus" },
		{ "lab --mem 3G true", "--mem" },
		{ "lab --timeout soon true", "--timeout" },
		{ "lab --kernel ../5.10 true", "kernels are 6.1 and 6.12" },
		{ "lab --frob true", "--help" },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		assert_int_equal(run_captured(cmd_lab, cases[i][0]), 2);
		assert_non_null(strstr(captured.err, cases[i][1]));
	}
}

#define payload_test(test) cmocka_unit_test_setup_teardown(test, enter, scratch_leave)

int main(void)
{
	const struct CMUnitTest tests[] = {
		payload_test(a_tree_arrives_as_it_is),
		payload_test(a_route_keeps_its_links_and_takes_nothing_else),
		payload_test(a_script_brings_its_interpreter_and_that_its_libraries),
		payload_test(bad_paths_are_refused_with_the_reason),
		cmocka_unit_test(wrong_calls_are_refused_with_the_reason),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
