/* SPDX-License-Identifier: GPL-2.0-only */
/* Text from a file or a guest, which need not be UTF-8, as a JSON string, which must be. */
#ifndef TOOLS_COMMON_JSON_TEXT_H
#define TOOLS_COMMON_JSON_TEXT_H

#include <jansson.h>
#include <stdio.h>

/* If the text is not UTF-8, '?' stands for each byte past ASCII. NULL when memory runs out. */
json_t *json_any_text(const char *text);

/* The same, printed with its quotes, in ASCII. */
void json_put_text(FILE *out, const char *text);

#endif
