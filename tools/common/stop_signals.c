// SPDX-License-Identifier: GPL-2.0-only
#include "common/stop_signals.h"

void block_stop_signals(sigset_t *stop_signals, sigset_t *before)
{
	sigemptyset(stop_signals);
	sigaddset(stop_signals, SIGINT);
	sigaddset(stop_signals, SIGTERM);
	sigaddset(stop_signals, SIGHUP);
	sigaddset(stop_signals, SIGNAL_RECORDER_FAILED);
	sigprocmask(SIG_BLOCK, stop_signals, before);
}

const char *stop_reason(int signal)
{
	switch (signal) {
	case SIGINT:
		return "stopped by SIGINT";
	case SIGTERM:
		return "stopped by SIGTERM";
	case SIGHUP:
		return "stopped by SIGHUP";
	default:
		return "stopped, because it can no longer be recorded";
	}
}
