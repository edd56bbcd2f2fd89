// SPDX-License-Identifier: GPL-2.0-only
#include "common/options.h"

#include <getopt.h>
#include <string.h>

#include "common/message.h"

int refuse_option(const char *command, int id, const char *word)
{
	if (id == ':')
		return fail("%s needs a value", word);
	if (optopt && strncmp(word, "--", 2) != 0)
		return fail("%s has no option -%c; 'ptvisor %s --help' lists them", command, optopt,
			    command);
	return fail("%s has no option %s; 'ptvisor %s --help' lists them", command, word, command);
}
