/* SPDX-License-Identifier: GPL-2.0-only */
/* The signals that ask a lab to end, held back so that it can do so in order. */
#ifndef TOOLS_LAB_SIGNALS_H
#define TOOLS_LAB_SIGNALS_H

#include <signal.h>

struct signals {
	int fd; /* readable when there may be one to take */
	sigset_t before; /* the mask as it was */
};

/*
 * Holds SIGHUP, SIGINT and SIGTERM back, and makes write() and read() fail where they would raise
 * SIGPIPE, SIGXFSZ and SIGTTIN. Returns -1 after a message; signals_release() must still follow.
 */
int signals_catch(struct signals *signals);

/* The number of one of the first three, or 0. Never waits. */
int signals_take(const struct signals *signals);

/* Drops those that have not been taken. */
void signals_release(const struct signals *signals);

#endif
