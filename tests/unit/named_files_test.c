// SPDX-License-Identifier: GPL-2.0-only
/* The files that "ptvisor record" finds in its command line. It runs in the folder "work". */
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch/named_files.h"
#include "scratch.h"

static bool has(const struct strings *list, const char *path)
{
	for_each_string(string, list)
		if (!strcmp(string, path))
			return true;
	return false;
}

static struct named_files find(const char *word)
{
	static struct named_files files;

	free(files.present.bytes);
	free(files.absent.bytes);
	files = (struct named_files){};
	assert_int_equal(named_files_find(&files, (char *[]){ "qemu", (char *)word, NULL }), 0);
	return files;
}

static void files_are_found_within_words(void **state)
{
	static const struct {
		const char *word, *path;
		bool present;
	} cases[] = {
		{ "../my disk.img", "../my disk.img", true },
		{ "if=virtio,file=../my disk.img,format=raw", "../my disk.img", true },
		{ "file:../serial.log", "../serial.log", false },
		{ "qemu -d int 2>../errors; echo", "../errors", false },
	};

	(void)state;
	write_text("my disk.img", "");
	assert_int_equal(mkdir("work", 0700) || chdir("work"), 0);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct named_files files = find(cases[i].word);

		assert_true(has(cases[i].present ? &files.present : &files.absent, cases[i].path));
	}
}

static void the_labs_own_files_and_other_words_are_not(void **state)
{
	static const char *const words[] = {
		"root=/dev/vda console=ttyS0", "file:/dev/stdout",  "/",
		"/proc/self/status",	       "tcp:localhost:1/x", ""
	};

	(void)state;
	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++) {
		struct named_files files = find(words[i]);

		assert_int_equal(files.present.size + files.absent.size, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(files_are_found_within_words),
		scratch_test(the_labs_own_files_and_other_words_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
