// SPDX-License-Identifier: GPL-2.0-only
#include "common/options.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "common/message.h"

static void refuse_long(const char *command, const char *word)
{
	int length = (int)strcspn(word, "=");

	if (!optopt)
		message("%s has no option %.*s; 'ptvisor %s --help' lists them", command, length,
			word, command);
	else
		message("%.*s %s", length, word, word[length] ? "takes no value" : "needs a value");
}

static void refuse_letter(const char *command, const char *letters)
{
	if (optopt != ':' && optopt != '+' && strchr(letters, optopt))
		message("-%c needs a value", optopt);
	else
		message("%s has no option -%c; 'ptvisor %s --help' lists them", command, optopt,
			command);
}

int option_next(int argc, char **argv, const char *letters, const struct option *names)
{
	int first = MAX(optind, 1), option;

	/* getopt_long() would print the word with its control characters. */
	opterr = false;
	option = getopt_long(argc, argv, letters, names, NULL);
	opterr = true;
	if (option != OPTION_REFUSED)
		return option;

	/* Inside a word of several letters, optind has not moved past it yet. */
	if (optind > first && !strncmp(argv[optind - 1], "--", 2))
		refuse_long(argv[0], argv[optind - 1]);
	else
		refuse_letter(argv[0], letters);
	return OPTION_REFUSED;
}
