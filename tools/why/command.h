/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_WHY_COMMAND_H
#define TOOLS_WHY_COMMAND_H

#include <stdio.h>

int cmd_why(int argc, char **argv);

/* Prints the report on a finished recording, or nothing if its guest neither crashed nor hung. */
void why_print(const char *recording, FILE *out);

#endif
