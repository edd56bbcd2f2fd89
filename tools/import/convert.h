/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns KVM's tracepoints into ptvisor's events. */
#ifndef TOOLS_IMPORT_CONVERT_H
#define TOOLS_IMPORT_CONVERT_H

#include <trace-cmd.h>

#include "import/writer.h"
#include "names/reason.h"

struct conversion_totals {
	uint64_t exits;
	uint64_t lost; /* at least: the kernel does not always know how many */
};

/* Reads up to the first exit. False if there is none. */
bool convert_find_vendor(struct tracecmd_input *trace, enum vendor *vendor);

/* Reads a trace that was just opened. -1 after a message. */
int convert_trace(struct tracecmd_input *trace, enum vendor vendor, struct log_writer *writer,
		  struct conversion_totals *totals);

#endif
