// SPDX-License-Identifier: GPL-2.0-only
/* For LD_PRELOAD: prints the flags that a program gives getopt_long(), and ends it. */
#include <ctype.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static const char *kind(bool has_value)
{
	return has_value ? "value" : "plain";
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getopt_long(int argc, char *const *argv, const char *letters, const struct option *names,
		int *index)
{
	(void)argc;
	(void)argv;
	(void)index;
	for (const char *letter = letters; *letter; letter++)
		if (isalnum(*letter))
			printf("flag -%c %s\n", *letter, kind(letter[1] == ':'));
	for (const struct option *name = names; name->name; name++)
		printf("flag --%s %s\n", name->name, kind(name->has_arg == required_argument));
	exit(EXIT_SUCCESS);
}
