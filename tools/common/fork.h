/* SPDX-License-Identifier: GPL-2.0-only */
/* A child process whose status can be waited for. */
#ifndef TOOLS_COMMON_FORK_H
#define TOOLS_COMMON_FORK_H

#include <signal.h>
#include <unistd.h>

/* If the program's parent left SIGCHLD ignored, the kernel would throw the status away. */
static inline pid_t fork_waitable(void)
{
	signal(SIGCHLD, SIG_DFL);
	return fork();
}

#endif
