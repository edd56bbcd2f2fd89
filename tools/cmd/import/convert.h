/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns KVM's tracepoints into ptvisor's events. */
#ifndef TOOLS_CMD_IMPORT_CONVERT_H
#define TOOLS_CMD_IMPORT_CONVERT_H

#include "cmd/import/trace.h"
#include "cmd/import/writer.h"

struct conversion_totals {
	uint64_t exits;
	uint64_t lost; /* at least: the kernel does not always know how many */
};

/* -1 after a message. */
int convert_trace(const struct kvm_trace *trace, struct log_writer *writer,
		  struct conversion_totals *totals);

#endif
