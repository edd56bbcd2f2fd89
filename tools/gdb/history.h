/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A vCPU's flow as gdb's "record btrace pt" takes it. gdb decodes the packets itself, against the
 * memory that it can read now, so it gets only as much as that memory still explains.
 */
#ifndef TOOLS_GDB_HISTORY_H
#define TOOLS_GDB_HISTORY_H

#include <stdio.h>

#include "flow/code_replay.h"
#include "flow/source.h"
#include "gdb/target.h"

/* Starts as zeros but for the first two fields. */
struct history {
	const struct target *target;
	const struct final_state *vcpu;
	bool loaded;
	struct flow_source source;
	struct code_replay code; /* at the end of the trace */
};

/* Reads the vCPU's files, unless it has done so. -1 after a message. */
int history_load(struct history *history);
void history_unload(struct history *history);

/*
 * Reads linear memory, and returns how many bytes came. While the history is loaded, code that ran
 * stands in where nothing is mapped.
 */
size_t history_read_memory(struct history *history, uint64_t address, uint8_t *bytes, size_t size);

/* The <pt> element, with at most this many bytes of a loaded history. -1 after a message. */
int history_print(struct history *history, uint64_t limit, FILE *out);

#endif
