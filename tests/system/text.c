// SPDX-License-Identifier: GPL-2.0-only
#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	assert_true(length >= 0);
	return text;
}

static struct text read_to_end(FILE *in)
{
	struct text text;
	FILE *out = open_memstream(&text.bytes, &text.size);
	char block[BUFSIZ];
	size_t size;

	assert_non_null(out);
	while ((size = fread(block, 1, sizeof(block), in)))
		fwrite(block, 1, size, out);
	assert_false(ferror(in));
	assert_int_equal(fclose(out), 0);
	return text;
}

struct text text_of_file(const char *path)
{
	FILE *in = fopen(path, "r");
	struct text text;

	if (!in)
		fail_msg("cannot open %s", path);
	text = read_to_end(in);
	fclose(in);
	return text;
}

struct text text_of_command(const char *command)
{
	struct text text;
	FILE *in;

	/* A failure counts anywhere in a pipeline. */
	assert_int_equal(setenv("TEST_COMMAND", command, 1), 0);
	in = popen("exec bash -o pipefail -c \"$TEST_COMMAND\"", "r");
	assert_non_null(in);
	text = read_to_end(in);
	if (pclose(in))
		fail_msg("'%s' failed", command);
	return text;
}

char *text_take_line(struct text *text)
{
	char *line = text->bytes;
	char *end = memchr(line, '\n', text->size);

	if (!end) {
		assert_int_equal(text->size, 0);
		return NULL;
	}
	*end++ = '\0';
	text->size -= end - line;
	text->bytes = end;
	return line;
}

uint64_t text_take_hex(char **text)
{
	const char *start = *text;
	uint64_t value = strtoull(start, text, 16);

	assert_ptr_not_equal(*text, start);
	return value;
}

size_t text_count(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text += strlen(part))
		count++;
	return count;
}

void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("\"%s\" is not in:\n%s", part, text);
}
