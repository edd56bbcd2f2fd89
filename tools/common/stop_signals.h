/* SPDX-License-Identifier: GPL-2.0-only */
/* The signals that stop a guest, held back so that none cuts a recording short. */
#ifndef TOOLS_COMMON_STOP_SIGNALS_H
#define TOOLS_COMMON_STOP_SIGNALS_H

#include <signal.h>

/* A recorder sends this to its own process when it cannot go on. */
#define SIGNAL_RECORDER_FAILED SIGIO

/* Blocks that one, SIGINT, SIGTERM and SIGHUP. before may be NULL. */
void block_stop_signals(sigset_t *stop_signals, sigset_t *before);

/* Such as "stopped by SIGINT". */
const char *stop_reason(int signal);

#endif
