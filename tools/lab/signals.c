// SPDX-License-Identifier: GPL-2.0-only
#include "lab/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "common/message.h"

int signals_catch(struct signals *signals)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGTTIN, SIGXFSZ, 0 };
	sigset_t caught;

	sigemptyset(&caught);
	for (const int *number = numbers; *number; number++) {
		struct sigaction action;

		sigaction(*number, NULL, &action);
		if (*number != SIGHUP || action.sa_handler != SIG_IGN) /* nohup */
			sigaddset(&caught, *number);
	}
	sigprocmask(SIG_BLOCK, &caught, &signals->before);
	signals->fd = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
	return signals->fd < 0 ? fail("cannot catch signals: %m") : 0;
}

int signals_take(const struct signals *signals)
{
	struct signalfd_siginfo signal;

	while (read(signals->fd, &signal, sizeof(signal)) == sizeof(signal))
		if (signal.ssi_signo == SIGHUP || signal.ssi_signo == SIGINT ||
		    signal.ssi_signo == SIGTERM)
			return (int)signal.ssi_signo;
	return 0;
}

void signals_release(const struct signals *signals)
{
	while (signals_take(signals))
		;
	close(signals->fd);
	sigprocmask(SIG_SETMASK, &signals->before, NULL);
}
