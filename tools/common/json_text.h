/* SPDX-License-Identifier: GPL-2.0-only */
/* Strings into and out of JSON. Text from a file or a guest need not be UTF-8, and JSON must be. */
#ifndef TOOLS_COMMON_JSON_TEXT_H
#define TOOLS_COMMON_JSON_TEXT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* If the text is not UTF-8, '?' stands for each byte past ASCII. NULL when memory runs out. */
json_t *json_any_text(const char *text);

/* The same, printed with its quotes, in ASCII. */
void json_put_text(FILE *out, const char *text);

/* An object's string, or "" if it has none under this key. The object may be anything, or NULL. */
const char *json_member(const json_t *object, const char *key);
bool json_member_is(const json_t *object, const char *key, const char *text);

#endif
