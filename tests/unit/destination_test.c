// SPDX-License-Identifier: GPL-2.0-only
/* How a recording takes its name. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/destination.h"
#include "recording/manifest.h"
#include "scratch.h"

static struct destination destination;

static int open_at(struct destination *opened, const char *path)
{
	int result;

	capture_begin();
	result = destination_open(opened, path);
	capture_end();
	return result;
}

/* Its log is the text. */
static void draft(const char *path, const char *text)
{
	json_auto_t *manifest = json_pack("{ss}", "format", MANIFEST_FORMAT);

	assert_int_equal(open_at(&destination, path), 0);
	assert_int_equal(manifest_store(&destination.folder, manifest), 0);
	assert_int_equal(folder_write(&destination.folder, "events.kvmtrace.0", text, strlen(text)),
			 0);
}

static void record(const char *path, const char *text)
{
	draft(path, text);
	assert_int_equal(destination_publish_if_run(&destination), 0);
	destination_close(&destination);
}

static void expect_refused(const char *path, const char *reason)
{
	struct destination refused;

	assert_int_equal(open_at(&refused, path), -1);
	assert_contains(captured.err, reason);
}

static void the_one_before_becomes_old(void **state)
{
	(void)state;
	record("rec", "first");
	write_text("rec/memory", "first's");
	write_text("rec/notes", "mine");
	record("rec/", "second");
	assert_file_holds("rec/events.kvmtrace.0", "second");
	assert_file_holds("rec/notes", "mine");
	assert_file_holds("rec.old/events.kvmtrace.0", "first");
	assert_file_holds("rec.old/memory", "first's");
	assert_int_equal(count_entries("rec"), 3);

	record("rec", "third");
	assert_file_holds("rec.old/events.kvmtrace.0", "second");
	assert_int_equal(count_entries("rec.old"), 2);
}

static void an_empty_log_is_no_run(void **state)
{
	(void)state;
	record("rec", "");
	assert_int_equal(count_entries("."), 0);
	record("rec", "first");
	record("rec", "");
	assert_file_holds("rec/events.kvmtrace.0", "first");
	assert_int_equal(count_entries("rec"), 2);
	assert_int_equal(count_entries("."), 1);
}

static void a_second_recorder_is_refused(void **state)
{
	(void)state;
	draft("rec", "first");
	expect_refused("rec", "another ptvisor is recording to rec");
	assert_int_equal(destination_publish(&destination), 0);
	expect_refused("./rec/", "another ptvisor is recording to");
	assert_int_equal(folder_write(&destination.folder, "memory", "late", 4), 0);
	destination_close(&destination);
	assert_file_holds("rec/events.kvmtrace.0", "first");
	assert_file_holds("rec/memory", "late");
}

static void the_draft_of_a_killed_recorder_is_cleared(void **state)
{
	(void)state;
	assert_int_equal(mkdir("rec", 0700) || mkdir("rec/" DESTINATION_DRAFT, 0700), 0);
	write_text("rec/" DESTINATION_DRAFT "/symbols.elf", "stale");
	record("rec", "first");
	assert_int_equal(count_entries("rec"), 2);
}

static void what_is_no_recording_is_never_touched(void **state)
{
	(void)state;
	expect_refused("absent/rec", "cannot create absent/rec: No such file");
	record("rec", "first");
	expect_refused("rec/manifest.json", "Not a directory");

	write_text("rec.old", "mine");
	expect_refused("rec", "rec.old is not a folder");
	assert_int_equal(unlink("rec.old") || mkdir("rec.old", 0700), 0);
	write_text("rec.old/memory", "mine");
	expect_refused("rec", "rec.old is not a recording, and holds memory");

	write_text("rec/manifest.json", "{\"name\": \"a web page\"}");
	expect_refused("rec", "rec is not a recording, and holds events.kvmtrace.0");
	assert_int_equal(count_entries("rec"), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_one_before_becomes_old),
		scratch_test(an_empty_log_is_no_run),
		scratch_test(a_second_recorder_is_refused),
		scratch_test(the_draft_of_a_killed_recorder_is_cleared),
		scratch_test(what_is_no_recording_is_never_touched),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
