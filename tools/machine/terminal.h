/* SPDX-License-Identifier: GPL-2.0-only */
/* Standard input as the far end of a serial line. */
#ifndef TOOLS_MACHINE_TERMINAL_H
#define TOOLS_MACHINE_TERMINAL_H

#include <stdbool.h>
#include <termios.h>

struct terminal {
	struct termios saved;
	bool raw;
	bool readable; /* not in a background job, which a read would stop */
};

/* If it is a terminal, passes keys on as they are typed, without echo. Ctrl-C stays a signal. */
void terminal_enter(struct terminal *terminal);
void terminal_leave(const struct terminal *terminal);

#endif
