// SPDX-License-Identifier: GPL-2.0-only
#include "machine/terminal.h"

#include <unistd.h>

void terminal_enter(struct terminal *terminal)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);
	struct termios raw;

	terminal->readable = foreground < 0 || foreground == getpgrp();
	terminal->raw = terminal->readable && !tcgetattr(STDIN_FILENO, &terminal->saved);
	if (!terminal->raw)
		return;

	/* Output processing stays, for the many kernels that end a line with a bare LF. */
	raw = terminal->saved;
	raw.c_iflag &= ~(ICRNL | INLCR | IGNCR | ISTRIP | IXON);
	raw.c_lflag &= ~(ICANON | ECHO | IEXTEN);
	raw.c_cc[VMIN] = 1;
	raw.c_cc[VTIME] = 0;
	raw.c_cc[VQUIT] = _POSIX_VDISABLE;
	raw.c_cc[VSUSP] = _POSIX_VDISABLE;
	tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

void terminal_leave(const struct terminal *terminal)
{
	if (terminal->raw)
		tcsetattr(STDIN_FILENO, TCSANOW, &terminal->saved);
}
