// SPDX-License-Identifier: GPL-2.0-only
/* The takers for the usual kinds of value. */
#include <string.h>

#include "common/address.h"
#include "common/options.h"
#include "common/quantity.h"

int option_take_flag(void *field, const struct option_use *use)
{
	(void)use;
	*(bool *)field = true;
	return 0;
}

int option_take_text(void *field, const struct option_use *use)
{
	*(const char **)field = use->value;
	return 0;
}

int option_take_string(void *field, const struct option_use *use)
{
	return strings_add(field, "%s", use->value);
}

int option_take_count(void *field, const struct option_use *use)
{
	return parse_count(use->name, use->value, use->row->min, use->row->max, field);
}

int option_take_size(void *field, const struct option_use *use)
{
	return parse_size(use->name, use->value, use->row->min, use->row->max, field);
}

int option_take_duration(void *field, const struct option_use *use)
{
	return parse_duration(use->name, use->value, field);
}

int option_take_offset(void *field, const struct option_use *use)
{
	bool negative = use->value[0] == '-';
	uint64_t *offset = field;

	if (!text_is_address(use->value + negative, offset))
		return fail("%s takes 0xHEX or -0xHEX, not '%s'", use->name, use->value);
	if (negative)
		*offset = -*offset;
	return 0;
}

const struct option_choice *option_find_choice(const struct option_choice *choices,
					       const char *name, size_t length)
{
	for (; choices->name; choices++)
		if (strlen(choices->name) == length && !strncmp(choices->name, name, length))
			return choices;
	return NULL;
}

static int refuse_choice(const struct option_use *use)
{
	const struct option_choice *choice = use->row->choices;
	char names[256];

	snprintf(names, sizeof(names), "%s", choice->name);
	while ((++choice)->name) {
		size_t length = strlen(names);

		snprintf(names + length, sizeof(names) - length, "%s%s",
			 choice[1].name ? ", " : " or ", choice->name);
	}
	return fail("%s takes %s, not '%s'", use->name, names, use->value);
}

int option_take_choice(void *field, const struct option_use *use)
{
	const struct option_choice *choice = use->row->choices;
	const struct option_choice *chosen =
		option_find_choice(choice, use->value, strlen(use->value));
	uint32_t *bits = field;

	if (!chosen)
		return refuse_choice(use);
	for (; choice->name; choice++)
		*bits &= ~choice->value;
	*bits |= chosen->value;
	return 0;
}
