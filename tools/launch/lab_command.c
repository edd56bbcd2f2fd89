// SPDX-License-Identifier: GPL-2.0-only
#include "launch/lab_command.h"

#include "common/message.h"

static int add_all(struct strings *words, char *const list[])
{
	for (; *list; list++)
		if (strings_add(words, "%s", *list))
			return -1;
	return 0;
}

int lab_command_begin(struct strings *words, const char *command, const struct strings *options)
{
	if (add_all(words,
		    (char *const[]){ "ptvisor", (char *)command, "--native", "--quiet", NULL }))
		return -1;
	if (argz_append(&words->bytes, &words->size, options->bytes ?: "", options->size))
		return fail("out of memory");
	return 0;
}

char **lab_command_end(struct strings *words, char *const operands[])
{
	char **argv;

	if (strings_add(words, "--") || add_all(words, operands))
		return NULL;
	argv = strings_to_vector(words);
	if (!argv)
		message("out of memory");
	return argv;
}
