// SPDX-License-Identifier: GPL-2.0-only
/* Files that come back from the lab. The one root is "root" in a scratch folder. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lab/inbox.h"
#include "scratch.h"
#include "seeded.h"

static char top[PATH_MAX];
static struct strings roots;
static struct inbox inbox;
static struct frame frame;

static int enter(void **state)
{
	if (scratch_enter(state) || !getcwd(top, sizeof(top)))
		return -1;
	roots = (struct strings){};
	inbox = (struct inbox){ .roots = &roots };
	return strings_add(&roots, "%s/root", top) || mkdir("root", 0755) || mkdir("other", 0755);
}

static int leave(void **state)
{
	inbox_close(&inbox);
	free(roots.bytes);
	return scratch_leave(state);
}

static int take(void)
{
	int result;

	capture_begin();
	result = inbox_take(&inbox, &frame);
	capture_end();
	return result;
}

static int take_path(enum frame_type type, const char *path, const char *target)
{
	frame.type = type;
	frame.value = S_ISUID | 0700;
	frame.length = sprintf(frame.data, "%s/%s", top, path) + 1;
	if (type == FRAME_SYMLINK)
		frame.length += sprintf(frame.data + frame.length, "%s", target) + 1;
	return take();
}

static int take_contents(const char *text)
{
	frame.type = FRAME_CONTENTS;
	frame.length = sprintf(frame.data, "%s", text);
	return take();
}

static int take_file(const char *path, const char *text)
{
	return take_path(FRAME_FILE, path, NULL) ?: take_contents(text) ?: take_contents("");
}

static void assert_holds(const char *path, const char *text)
{
	char *contents = read_bytes(path, NULL);

	assert_string_equal(contents, text);
	free(contents);
}

static int count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int count = -2;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void folders_files_and_links_are_made(void **state)
{
	struct stat status;

	(void)state;
	assert_int_equal(take_path(FRAME_FOLDER, "root", NULL), 0);
	assert_int_equal(take_path(FRAME_FOLDER, "root/a b", NULL), 0);
	assert_int_equal(take_file("root/a b/..c\n", "text"), 0);
	assert_int_equal(take_path(FRAME_SYMLINK, "root/link", "a b/..c\n"), 0);

	assert_holds("root/link", "text");
	assert_int_equal(stat("root/link", &status), 0);
	assert_int_equal(status.st_mode, S_IFREG | 0700);
}

static void paths_outside_the_roots_are_refused(void **state)
{
	static const char *const paths[] = { "other/x", "root/../other/x", "root/..", "root2",
					     NULL };

	(void)state;
	for (const char *const *path = paths; *path; path++) {
		assert_int_equal(take_file(*path, "text"), -1);
		assert_contains(captured.err, "the lab may not write");
	}
}

static void a_link_is_replaced_but_never_followed(void **state)
{
	(void)state;
	write_text("other/file", "mine");
	assert_int_equal(take_path(FRAME_SYMLINK, "root/folder", "../other"), 0);
	assert_int_equal(take_path(FRAME_SYMLINK, "root/file", "../other/file"), 0);

	assert_int_equal(take_file("root/folder/file", "theirs"), -1);
	assert_contains(captured.err, "root/folder/file back from the lab: Not a directory");
	assert_int_equal(take_file("root/file", "theirs"), 0);
	assert_holds("root/file", "theirs");
	assert_holds("other/file", "mine");
}

static void a_file_that_is_cut_short_leaves_the_old_one(void **state)
{
	(void)state;
	write_text("root/file", "old");
	assert_int_equal(take_path(FRAME_FILE, "root/file", NULL), 0);
	assert_int_equal(take_contents("half of the n"), 0);
	inbox_close(&inbox);

	assert_holds("root/file", "old");
	assert_int_equal(count_entries("root"), 1);
}

static void random_frames_write_nothing_outside(void **state)
{
	static const char *const steps[] = { "/a", "/b", "/..", "/.", "/", "/other" };
	static const enum frame_type types[] = { FRAME_FOLDER, FRAME_SYMLINK, FRAME_FILE };

	(void)state;
	seeded_start(1);
	for (int round = 0; round < 1000; round++) {
		char path[64] = "root", *end = path + strlen(path);

		/* Even a faulty inbox could climb no higher than the scratch folder. */
		for (size_t depth = 1 + seeded_below(4); depth; depth--) {
			const char *step = steps[seeded_below(6)];

			if (!strstr(path, "..") || strcmp(step, "/..") != 0)
				end = stpcpy(end, step);
		}
		take_path(types[seeded_below(3)], path, "../other");
		take_contents("text");
		take_contents("");
	}
	assert_true(count_entries("root") > 0);
	assert_int_equal(count_entries("other"), 0);
	assert_int_equal(count_entries("."), 2);
}

static void a_path_without_its_end_is_refused(void **state)
{
	(void)state;
	frame.type = FRAME_FILE;
	frame.length = sprintf(frame.data, "%s/root/file", top);
	assert_int_equal(take(), -1);
	assert_contains(captured.err, "damaged path");
}

#define inbox_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
	const struct CMUnitTest tests[] = {
		inbox_test(folders_files_and_links_are_made),
		inbox_test(paths_outside_the_roots_are_refused),
		inbox_test(a_link_is_replaced_but_never_followed),
		inbox_test(a_file_that_is_cut_short_leaves_the_old_one),
		inbox_test(random_frames_write_nothing_outside),
		inbox_test(a_path_without_its_end_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
