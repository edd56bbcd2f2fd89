/* SPDX-License-Identifier: GPL-2.0-only */
/* The command line with which ptvisor starts itself again, in the lab. */
#ifndef TOOLS_LAUNCH_LAB_COMMAND_H
#define TOOLS_LAUNCH_LAB_COMMAND_H

#include "common/strings.h"

/* Starts the words with "ptvisor COMMAND --native --quiet" and the options. -1 after a message. */
int lab_command_begin(struct strings *words, const char *command, const struct strings *options);

/* Adds the operands. Returns an argv that points into the words, for free(), or NULL after a message. */
char **lab_command_end(struct strings *words, char *const operands[]);

#endif
