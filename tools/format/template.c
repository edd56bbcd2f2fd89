// SPDX-License-Identifier: GPL-2.0-only
#include "format/template.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"
#include "common/message.h"
#include "format/field_quick.h"

/* Text is copied in whole blocks, past its end, which is faster than exact copies. */
#define BLOCK_BYTES 64

/* A %08x of 32 bits. Its width is certain, so it is written over its place in a copied text. */
struct slot {
	unsigned int offset;
	enum template_key key;
};

/* Text with slots, and then perhaps a field whose width can vary. */
struct piece {
	char *text;
	size_t size;
	const struct slot *slots_end; /* they begin where those of the piece before end */
	enum field_form form;
	enum template_key key;
	struct field field;
};

struct line_template {
	char *text; /* of all pieces, with a block to spare */
	struct slot *slots;
	size_t room;
	struct piece pieces[]; /* the last is the one without a field */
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
	piece->form = field_form_of(field);
	return at + 1;
}

static bool fits_a_slot(const struct piece *piece)
{
	return piece->form == FORM_PADDED_HEX && piece->field.width == FIELD_WORD_DIGITS &&
	       piece->key != KEY_TS && piece->key != KEY_RELTS;
}

static int parse_pieces(struct line_template *template, const char *at, const char *where)
{
	struct piece *piece = template->pieces;
	struct slot *slot = template->slots;

	*piece = (struct piece){ .text = template->text };
	while (*at) {
		struct piece ended = { .text = piece->text,
				       .size = piece->size,
				       .slots_end = slot };

		if (*at != '%' || at[1] == '%') {
			piece->text[piece->size++] = *at;
			at += *at == '%' ? 2 : 1;
			continue;
		}
		at = parse_field(at + 1, &ended, where);
		if (!at)
			return -1;
		if (fits_a_slot(&ended)) {
			*slot++ = (struct slot){ piece->size, ended.key };
			piece->size += FIELD_WORD_DIGITS;
		} else {
			*piece++ = ended;
			*piece = (struct piece){ .text = ended.text + ended.size };
			template->room += FIELD_MAX_BYTES;
		}
	}
	piece->text[piece->size++] = '\n';
	piece->slots_end = slot;
	return 0;
}

struct line_template *template_compile(const char *text, const char *where)
{
	struct line_template *template;
	size_t fields = 0, text_room;

	for (const char *at = text; (at = strchr(at, '%')); at++)
		fields++;
	text_room = strlen(text) + 1 + fields * FIELD_WORD_DIGITS + BLOCK_BYTES;
	template = calloc(1, sizeof(*template) + (fields + 1) * sizeof(struct piece) +
				     fields * sizeof(struct slot) + text_room);
	if (!template) {
		message("out of memory");
		return NULL;
	}
	template->room = text_room;
	template->slots = (struct slot *)&template->pieces[fields + 1];
	template->text = (char *)&template->slots[fields];
	if (parse_pieces(template, text, where)) {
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
	const struct slot *slot = template->slots;

	for (const struct piece *piece = template->pieces;; piece++) {
		const struct slot *slots_end = piece->slots_end;
		const char *text = piece->text;
		size_t size = piece->size;

		memcpy(out, text, BLOCK_BYTES);
		for (size_t done = BLOCK_BYTES; done < size; done += BLOCK_BYTES)
			memcpy(out + done, text + done, BLOCK_BYTES);
		for (; slot < slots_end; slot++)
			put_hex_word(out + slot->offset, values->of[slot->key].magnitude);
		out += size;
		if (piece->form == FORM_NO_FIELD)
			return out;
		if (piece->form == FORM_PLAIN_DECIMAL)
			out = field_write_plain_decimal(out, &piece->field,
							&values->of[piece->key]);
		else if (piece->form == FORM_PADDED_HEX)
			out = field_write_padded_hex(out, &piece->field, &values->of[piece->key]);
		else
			out = field_write(out, &piece->field, values->of[piece->key]);
	}
}
