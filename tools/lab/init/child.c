// SPDX-License-Identifier: GPL-2.0-only
#include "lab/init/child.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/io.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/message.h"
#include "lab/link/channel.h"

#define PORT_COUNT 0x10000
#define STREAMS (CHANNEL_FD + 1)

/* As a shell has them. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

static int open_pipe(int *reader, int *writer)
{
	int ends[2];

	if (pipe(ends))
		return -1;
	*reader = ends[0];
	*writer = ends[1];
	return 0;
}

/* Output is left as it is, for the user's own terminal to process. */
static int open_terminal(struct child *child, int streams[STREAMS])
{
	struct termios modes;

	if (openpty(&child->output, &streams[STDOUT_FILENO], NULL, NULL, NULL) ||
	    tcgetattr(streams[STDOUT_FILENO], &modes))
		return -1;
	modes.c_oflag &= ~OPOST;
	child->input = dup(child->output);
	streams[STDIN_FILENO] = dup(streams[STDOUT_FILENO]);
	return tcsetattr(streams[STDOUT_FILENO], TCSANOW, &modes);
}

static int open_channel(struct child *child, int streams[STREAMS])
{
	int ends[2] = { -1, -1 };

	if (child->has_channel && socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return -1;
	child->channel = ends[0];
	streams[CHANNEL_FD] = ends[1];
	return 0;
}

static int open_streams(struct child *child, int streams[STREAMS])
{
	if (open_channel(child, streams) || open_pipe(&child->errors, &streams[STDERR_FILENO]))
		return -1;
	if (child->terminal)
		return open_terminal(child, streams);
	return open_pipe(&streams[STDIN_FILENO], &child->input) ?:
		       open_pipe(&child->output, &streams[STDOUT_FILENO]);
}

static _Noreturn void exec_command(const struct child *child, const int streams[STREAMS])
{
	char **argv = strings_to_vector(&child->argv);
	sigset_t none;
	int status;

	setsid();
	for (int fd = 0; fd < STREAMS; fd++)
		dup2(streams[fd], fd);
	closefrom(child->has_channel ? STREAMS : CHANNEL_FD);
	if (child->terminal)
		ioctl(STDIN_FILENO, TIOCSCTTY, 0);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	ioperm(0, PORT_COUNT, 0);

	environ = strings_to_vector(&child->environment);
	if (argv && environ)
		execvp(argv[0], argv);
	status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	message("cannot run %s in the lab: %m", child->argv.bytes);
	_exit(status);
}

int child_start(struct child *child)
{
	int streams[STREAMS];

	if (open_streams(child, streams))
		return fail("cannot make the command's streams: %m");
	child->pid = fork();
	if (child->pid < 0)
		return fail("cannot start the command: %m");
	if (!child->pid)
		exec_command(child, streams);

	for (int fd = 0; fd < STREAMS; fd++)
		close(streams[fd]);
	fcntl(child->input, F_SETFL, O_NONBLOCK);
	fcntl(child->output, F_SETFL, O_NONBLOCK);
	fcntl(child->errors, F_SETFL, O_NONBLOCK);
	fcntl(child->channel, F_SETFL, O_NONBLOCK);
	return 0;
}

void child_signal(const struct child *child, int signal)
{
	pid_t foreground = tcgetpgrp(child->output);

	/* A child that has only just started has no group yet. */
	if (killpg(foreground > 0 ? foreground : child->pid, signal))
		kill(child->pid, signal);
}
