/* SPDX-License-Identifier: GPL-2.0-only */
/* The buffer with KVM's exits in a file of trace-cmd's. */
#ifndef TOOLS_CMD_IMPORT_TRACE_H
#define TOOLS_CMD_IMPORT_TRACE_H

#include <trace-cmd.h>

#include "cmd/import/clock.h"
#include "names/reason.h"

struct kvm_trace {
	const char *path;
	int instance; /* made with -B, or -1 for the top buffer */
	enum vendor vendor;
	struct trace_clock clock;
};

/* hz is the clock's rate if the user gave it, or 0. -1 after a message. */
int kvm_trace_find(struct kvm_trace *trace, const char *path, uint64_t hz);

/* At its first event, for tracecmd_close(). NULL after a message. */
struct tracecmd_input *kvm_trace_open(const struct kvm_trace *trace);

/* A field that is absent, or outside the record, is 0. */
uint64_t read_field(struct tep_format_field *field, const struct tep_record *record);

#endif
