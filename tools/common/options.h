/* SPDX-License-Identifier: GPL-2.0-only */
/* The options of a ptvisor command, whose name is argv[0]. */
#ifndef TOOLS_COMMON_OPTIONS_H
#define TOOLS_COMMON_OPTIONS_H

#include <getopt.h>

#define OPTION_REFUSED '?'

/* getopt_long(), but a wrong option gives OPTION_REFUSED after one message() that names it. */
int option_next(int argc, char **argv, const char *letters, const struct option *names);

#endif
