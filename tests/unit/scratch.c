// SPDX-License-Identifier: GPL-2.0-only
#include "common/temporary.h"
#include "scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_WORDS 16

struct captured captured;

static char source_tree[PATH_MAX];
static char folder[PATH_MAX];
static int real_out, real_err;

int scratch_enter(void **state)
{
	(void)state;
	return !getcwd(source_tree, sizeof(source_tree)) ||
	       temporary_folder_create(folder, "test") || chdir(folder);
}

int scratch_leave(void **state)
{
	(void)state;
	if (chdir(source_tree))
		return -1;
	temporary_folder_remove(folder);
	return 0;
}

const char *source_path(const char *name)
{
	static char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", source_tree, name);
	return path;
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	if (size)
		assert_int_equal(fwrite(bytes, size, 1, file), 1);
	assert_int_equal(fclose(file), 0);
}

void write_text(const char *path, const char *text)
{
	write_bytes(path, text, strlen(text));
}

static char *read_open_file(int fd, size_t *size)
{
	off_t end = lseek(fd, 0, SEEK_END);
	char *bytes;

	assert_true(end >= 0);
	bytes = calloc(end + 1, 1);
	assert_non_null(bytes);
	assert_int_equal(pread(fd, bytes, end, 0), end);
	close(fd);
	if (size)
		*size = end;
	return bytes;
}

char *read_bytes(const char *path, size_t *size)
{
	return read_open_file(open(path, O_RDONLY), size);
}

/* Points a descriptor at a file in memory, and returns a copy of what it was. */
static int divert(int fd)
{
	int saved = dup(fd);
	int memory = memfd_create("captured", 0);

	dup2(memory, fd);
	close(memory);
	return saved;
}

static char *restore(int fd, int saved, size_t *size)
{
	int memory = dup(fd);

	dup2(saved, fd);
	close(saved);
	return read_open_file(memory, size);
}

void assert_file_holds(const char *path, const char *text)
{
	char *contents = read_bytes(path, NULL);

	assert_string_equal(contents, text);
	free(contents);
}

int count_entries(const char *path)
{
	DIR *listing = opendir(path);
	int count = -2;

	assert_non_null(listing);
	while (readdir(listing))
		count++;
	closedir(listing);
	return count;
}

void capture_begin(void)
{
	fflush(stdout);
	real_out = divert(STDOUT_FILENO);
	real_err = divert(STDERR_FILENO);
	__sanitizer_set_report_fd((void *)(intptr_t)real_err);
}

void capture_end(void)
{
	fflush(stdout);
	free(captured.out);
	free(captured.err);
	captured.out = restore(STDOUT_FILENO, real_out, &captured.out_size);
	captured.err = restore(STDERR_FILENO, real_err, NULL);
	__sanitizer_set_report_fd((void *)STDERR_FILENO);
}

int run_captured(int (*command)(int argc, char **argv), const char *line)
{
	char *argv[MAX_WORDS + 1] = {};
	char *rest = strdupa(line);
	int argc = 0;
	int status;

	while (rest && argc < MAX_WORDS)
		argv[argc++] = strsep(&rest, " ");
	assert_null(rest);
	optind = 0;
	capture_begin();
	status = command(argc, argv);
	capture_end();
	return status;
}
