/* SPDX-License-Identifier: GPL-2.0-only */
/* A scratch folder to work in, and what a command prints there. */
#ifndef TESTS_UNIT_SCRATCH_H
#define TESTS_UNIT_SCRATCH_H

#include <string.h>

#include "unit.h"

/* A test that runs in a new, empty current folder. */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)
int scratch_enter(void **state);
int scratch_leave(void **state);

/* The absolute name of a file of the source tree. Valid until the next call. */
const char *source_path(const char *name);

void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);

/* With a NUL after the end. size may be NULL. free() it. */
char *read_bytes(const char *path, size_t *size);

void assert_file_holds(const char *path, const char *text);

/* Without the two dots. */
int count_entries(const char *path);

/* What was printed between the last capture_begin() and capture_end(). */
struct captured {
	char *out;
	size_t out_size;
	char *err;
};
extern struct captured captured;

void capture_begin(void);
void capture_end(void);

/* Runs a command's function on words that single spaces part, captured. Returns its status. */
int run_captured(int (*command)(int argc, char **argv), const char *line);

#define assert_contains(text, part)                                        \
	do {                                                               \
		if (!strstr(text, part))                                   \
			assert_string_equal(text, "...text with: " #part); \
	} while (0)

#endif
