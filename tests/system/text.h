/* SPDX-License-Identifier: GPL-2.0-only */
/* Whole files and the output of commands. */
#ifndef SYSTEM_TEXT_H
#define SYSTEM_TEXT_H

#include <stddef.h>
#include <stdint.h>

struct text {
	char *bytes; /* followed by a 0 */
	size_t size;
};

char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct text text_of_file(const char *path);

/* The standard output of a shell command, which must succeed. */
struct text text_of_command(const char *command);

/* Cuts the next line off the front. NULL at the end. */
char *text_take_line(struct text *text);

/* Reads a hexadecimal number, and moves past it. */
uint64_t text_take_hex(char **text);

size_t text_count(const char *text, const char *part);

void assert_contains(const char *text, const char *part);

#endif
