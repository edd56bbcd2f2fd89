/* SPDX-License-Identifier: GPL-2.0-only */
/* The command's process in the lab. */
#ifndef TOOLS_LAB_INIT_CHILD_H
#define TOOLS_LAB_INIT_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

#include "common/strings.h"

struct child {
	struct strings argv, environment;
	bool terminal; /* its standard input and output are one; its standard error never is */
	bool has_channel;

	/* child_start() sets these. The streams are this process's ends, and do not block. */
	pid_t pid;
	int input, output, errors, channel;
};

/* Starts the command in a session of its own. Returns -1 after a message. */
int child_start(struct child *child);

/* Signals the foreground job, as a terminal would. */
void child_signal(const struct child *child, int signal);

#endif
