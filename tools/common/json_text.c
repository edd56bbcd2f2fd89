// SPDX-License-Identifier: GPL-2.0-only
#include "common/json_text.h"

#include <string.h>

json_t *json_any_text(const char *text)
{
	json_t *string = json_string(text);
	char *ascii;

	if (string)
		return string;
	ascii = strdupa(text);
	for (char *at = ascii; *at; at++)
		if (*at & 0x80)
			*at = '?';
	return json_string(ascii);
}

void json_put_text(FILE *out, const char *text)
{
	json_auto_t *string = json_any_text(text);

	json_dumpf(string, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

const char *json_member(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

bool json_member_is(const json_t *object, const char *key, const char *text)
{
	return !strcmp(json_member(object, key), text);
}
