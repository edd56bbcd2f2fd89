// SPDX-License-Identifier: GPL-2.0-only
#include "log/template.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"
#include "common/message.h"
#include "log/field_quick.h"

/* A literal is copied as one block, past its end, which is faster than an exact copy. */
#define BLOCK_BYTES 32

/* A literal of up to a block, and then perhaps a field. */
struct piece {
	const char *literal;
	size_t literal_size;
	enum template_key key;
	struct field field;
};

struct line_template {
	char *text; /* with the newline, and a block to spare */
	size_t room;
	size_t count;
	struct piece pieces[];
};

static int parse_key(const char **at, enum template_key *key, const char *where)
{
	static const struct {
		const char *name;
		enum template_key key;
	} names[] = {
		{ "ts", KEY_TS },	 { "relts", KEY_RELTS }, { "tsc", KEY_TS },
		{ "reltsc", KEY_RELTS }, { "event", KEY_EVENT }, { "pid", KEY_PID },
		{ "vcpu", KEY_VCPU },
	};
	const char *name = *at + 1;
	size_t size;

	if (**at != '(')
		return fail("%s: '%%' needs a key, as in %%(pid)d; '%%%%' is a percent sign",
			    where);
	size = strcspn(name, ")");
	if (!name[size])
		return fail("%s: a key lacks its ')'", where);
	*at = name + size + 1;
	if (size == 1 && *name >= '1' && *name - '1' < KEY_COUNT - KEY_WORD_1) {
		*key = KEY_WORD_1 + (*name - '1');
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strlen(names[i].name) == size && !memcmp(names[i].name, name, size)) {
			*key = names[i].key;
			return 0;
		}
	}
	return fail("%s: '%.*s' is not a key; the keys are ts, relts, event, pid, vcpu and 1 to 7",
		    where, (int)size, name);
}

static const char *parse_flags(const char *at, struct field *field)
{
	for (; *at && strchr("-0#+ ", *at); at++) {
		field->left |= *at == '-';
		field->zeros |= *at == '0';
		field->alternate |= *at == '#';
		if (*at == '+' || (*at == ' ' && !field->positive_sign))
			field->positive_sign = *at;
	}
	return at;
}

static const char *parse_size(const char *at, int *size)
{
	for (*size = 0; isdigit((unsigned char)*at); at++)
		if (*size <= FIELD_MAX_WIDTH)
			*size = *size * 10 + (*at - '0');
	return at;
}

/* From after the '%' to after the conversion. NULL after a message. */
static const char *parse_field(const char *at, struct piece *piece, const char *where)
{
	struct field *field = &piece->field;

	if (parse_key(&at, &piece->key, where))
		return NULL;
	at = parse_size(parse_flags(at, field), &field->width);
	field->precision = FIELD_NO_PRECISION;
	if (*at == '.')
		at = parse_size(at + 1, &field->precision);
	if (field->width > FIELD_MAX_WIDTH || field->precision > FIELD_MAX_WIDTH) {
		message("%s: a width or precision is over %d", where, FIELD_MAX_WIDTH);
		return NULL;
	}
	if (*at && strchr("hlL", *at))
		at++;
	if (!*at || !strchr(FIELD_CONVERSIONS, *at)) {
		message("%s: a field lacks its conversion, one of " FIELD_CONVERSIONS, where);
		return NULL;
	}
	field->conversion = *at;
	field_prepare(field);
	return at + 1;
}

static int parse_pieces(struct line_template *template, const char *where)
{
	for (const char *at = template->text; *at;) {
		struct piece *piece = &template->pieces[template->count++];

		piece->literal = at;
		while (*at && *at != '%' && at - piece->literal < BLOCK_BYTES - 1)
			at++;
		piece->literal_size = at - piece->literal;
		if (*at != '%')
			continue;
		if (at[1] == '%') {
			piece->literal_size++;
			at += 2;
			continue;
		}
		at = parse_field(at + 1, piece, where);
		if (!at)
			return -1;
		template->room += FIELD_MAX_BYTES;
	}
	return 0;
}

struct line_template *template_compile(const char *text, const char *where)
{
	size_t room = strlen(text) + 1 + BLOCK_BYTES;
	struct line_template *template;
	size_t pieces = room / (BLOCK_BYTES - 1);

	for (const char *at = text; (at = strchr(at, '%')); at++)
		pieces++;
	template = calloc(1, sizeof(*template) + pieces * sizeof(struct piece) + room);
	if (!template) {
		message("out of memory");
		return NULL;
	}
	template->room = room;
	template->text = (char *)&template->pieces[pieces];
	*stpcpy(template->text, text) = '\n';
	if (parse_pieces(template, where)) {
		template_free(template);
		return NULL;
	}
	return template;
}

void template_free(struct line_template *template)
{
	free(template);
}

size_t template_room(const struct line_template *template)
{
	return template->room;
}

char *template_render(const struct line_template *template, const struct template_values *values,
		      char *out)
{
	const struct piece *end = template->pieces + template->count;

	for (const struct piece *piece = template->pieces; piece < end; piece++) {
		const struct field_value *value = &values->of[piece->key];

		memcpy(out, piece->literal, BLOCK_BYTES);
		out += piece->literal_size;
		if (piece->field.form == FORM_PADDED_HEX)
			out = field_write_padded_hex(out, &piece->field, value);
		else if (piece->field.form == FORM_PLAIN_DECIMAL)
			out = field_write_plain_decimal(out, &piece->field, value);
		else if (piece->field.form == FORM_GENERAL)
			out = field_write(out, &piece->field, *value);
	}
	return out;
}
