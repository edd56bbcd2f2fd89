// SPDX-License-Identifier: GPL-2.0-only
#include "format/table_file.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"
#include "common/message.h"

#define BLANKS " \t\v\f"
#define UTF8_NO_BREAK_SPACE "\xc2\xa0"

/* kvmtrace's ids begin here, so a decimal number below it can be a line's number. */
#define FIRST_EVENT_ID 0x10000

/* The text, with a NUL in the place of each line's end. */
struct table_text {
	const char *name;
	char *start;
	char *end;
	bool numbered; /* it is a listing: each line begins with its number */
};

struct place {
	char text[PATH_MAX + 16];
};

static struct place place(const struct table_text *text, unsigned int line_number)
{
	struct place where;

	snprintf(where.text, sizeof(where.text), "%s: line %u", text->name, line_number);
	return where;
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static const char *skip_blanks(const char *at)
{
	return at + strspn(at, BLANKS);
}

static const char *next_line(const char *line)
{
	return line + strlen(line) + 1;
}

/* Undoes, in place, what editors and browsers do to a text. */
static void split_into_lines(struct table_text *text)
{
	const char *in = text->start;
	char *out = text->start;

	while (*in) {
		if (starts_with(in, UTF8_BOM)) {
			in += strlen(UTF8_BOM);
		} else if (starts_with(in, UTF8_NO_BREAK_SPACE)) {
			in += strlen(UTF8_NO_BREAK_SPACE);
			*out++ = ' ';
		} else if (*in == '\r' || *in == '\n') {
			in += starts_with(in, "\r\n") ? 2 : 1;
			*out++ = '\0';
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
	text->end = out;
}

/* Returns what follows the number and its blanks, or NULL if the first word is not a number. */
static const char *take_number(const char *at, int base, uint32_t *number)
{
	char *end;
	unsigned long long value = strtoull(at, &end, base);

	if (!isdigit((unsigned char)*at) || value > UINT32_MAX || !strchr(BLANKS, *end))
		return NULL;
	*number = value;
	return skip_blanks(end);
}

static const char *after_line_number(const char *line)
{
	uint32_t number;
	const char *rest = take_number(skip_blanks(line), 10, &number);

	return rest && number && number < FIRST_EVENT_ID ? rest : NULL;
}

static bool is_listing(const struct table_text *text)
{
	for (const char *line = text->start; line < text->end; line = next_line(line)) {
		const char *rest = after_line_number(line);
		uint32_t id;

		if (!rest || !starts_with(rest, "0x"))
			continue;
		rest = take_number(rest, 0, &id);
		if (rest && *rest)
			return true;
	}
	return false;
}

/*
 * A title comes before all rules and looks like none. A listing or an empty line must follow it,
 * so that a first rule with a slip in its id is not taken for one.
 */
static const char *after_title(const struct table_text *text)
{
	const char *title_end = text->start;

	for (const char *line = text->start; line < text->end; line = next_line(line)) {
		const char *first = skip_blanks(line);

		if (isdigit((unsigned char)*first))
			return text->numbered ? line : title_end;
		if (*first != '#' && strstr(first, "%("))
			return title_end;
		if (!*first)
			title_end = line;
	}
	return text->start;
}

static int parse_line(struct format_table *table, const struct table_text *text, const char *line,
		      unsigned int line_number)
{
	const char *rule = (text->numbered ? after_line_number(line) : NULL) ?: skip_blanks(line);
	const char *template;
	uint32_t id;

	if (!*rule || *rule == '#')
		return 0;
	template = take_number(rule, 0, &id);
	if (!template)
		return fail("%s: '%.*s' is not an event id; a comment begins with '#'",
			    place(text, line_number).text, (int)strcspn(rule, BLANKS), rule);
	if (!*template)
		return fail("%s: the id has no template", place(text, line_number).text);
	return table_add(table, id, template, place(text, line_number).text);
}

static int parse_text(struct format_table *table, struct table_text *text)
{
	unsigned int number = 1;
	const char *body;

	split_into_lines(text);
	text->numbered = is_listing(text);
	body = after_title(text);
	for (const char *line = text->start; line < text->end; line = next_line(line), number++)
		if (line >= body && parse_line(table, text, line, number))
			return -1;
	table_seal(table);
	return table->count ? 0 : fail("%s has no rules", text->name);
}

static int read_text(struct table_text *text, FILE *file)
{
	size_t size = fread(text->start, 1, TABLE_MAX_BYTES + 1, file);

	if (ferror(file))
		return fail("cannot read %s: %m", text->name);
	if (memchr(text->start, '\0', size))
		return fail("%s is not a format table: it is binary, or UTF-16 and not UTF-8",
			    text->name);
	if (size > TABLE_MAX_BYTES)
		return fail("%s is too large for a format table: over %u MiB", text->name,
			    TABLE_MAX_BYTES >> 20);
	text->start[size] = '\0';
	return 0;
}

int table_load_file(struct format_table *table, FILE *file, const char *name)
{
	struct table_text text = { .name = name, .start = malloc(TABLE_MAX_BYTES + 1) };
	int result;

	if (!text.start)
		return fail("out of memory");
	result = read_text(&text, file) ?: parse_text(table, &text);
	free(text.start);
	return result;
}
