// SPDX-License-Identifier: GPL-2.0-only
#include "machine/console.h"

void console_put(struct console *console, uint8_t byte)
{
	if (console->filtered)
		escape_filter_put(&console->filter, byte, stdout);
	else
		putchar(byte);
	if (byte != '\r')
		console->line_open = byte != '\n';
}

bool console_flush(void)
{
	return !fflush(stdout) && !ferror(stdout);
}

bool console_finish(struct console *console)
{
	if (console->filtered) {
		escape_filter_finish(&console->filter, stdout);
		if (console->line_open)
			putchar('\n');
	}
	return console_flush();
}
