/* SPDX-License-Identifier: GPL-2.0-only */
/* Prints a stream of events through a format table. */
#ifndef TOOLS_LOG_PRINTER_H
#define TOOLS_LOG_PRINTER_H

#include "log/event_stream.h"
#include "log/ppc_summary.h"
#include "log/table.h"

struct print_options {
	struct format_table *table;
	bool inherit_time; /* an untimed record shows the time before it, and not 0 */
	struct ppc_summary *summary; /* counts the PPC_INSTR records, or NULL */
	FILE *out;
};

/* Stops early if out cannot be written, and leaves that to ferror(). -1 after a message. */
int print_events(struct event_stream *stream, const struct print_options *options);

#endif
