/* SPDX-License-Identifier: GPL-2.0-only */
/* A list of strings in one block, as argz(3) keeps it. */
#ifndef TOOLS_COMMON_STRINGS_H
#define TOOLS_COMMON_STRINGS_H

#include <argz.h>

struct strings {
	char *bytes;
	size_t size;
};

#define for_each_string(string, list)                                             \
	for (char *string = argz_next((list)->bytes, (list)->size, NULL); string; \
	     string = argz_next((list)->bytes, (list)->size, string))

/* The strings as an array that ends with NULL, for free(). NULL if there is no memory. */
char **strings_to_vector(const struct strings *list);

/* Returns -1 after a message. */
int strings_add(struct strings *list, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
