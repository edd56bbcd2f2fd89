/* SPDX-License-Identifier: GPL-2.0-only */
/* What the guest prints, on its way to standard output. */
#ifndef TOOLS_MACHINE_CONSOLE_H
#define TOOLS_MACHINE_CONSOLE_H

#include <stdbool.h>
#include <stdint.h>

#include "machine/escapes.h"

/* Starts zeroed but for the first field. */
struct console {
	bool filtered;
	bool line_open;
	struct escape_filter filter;
};

void console_put(struct console *console, uint8_t byte);

/* False, with errno, if some of the output so far could not be written. */
bool console_flush(void);

/* Leaves a terminal with its own colours, at the start of a line, and flushes. */
bool console_finish(struct console *console);

#endif
