/* SPDX-License-Identifier: GPL-2.0-only */
/* The options that narrow a reader to some vCPUs and a span of time. */
#ifndef TOOLS_EVENTS_SCOPE_H
#define TOOLS_EVENTS_SCOPE_H

#include "common/options.h"
#include "events/reader.h"

struct moment {
	bool given;
	bool relative; /* to the first record */
	uint64_t ns;
};

struct scope_id {
	bool given;
	unsigned int value;
};

/* Zeroed, it holds everything. */
struct scope {
	struct scope_id pid;
	struct scope_id vcpu;
	struct moment from;
	struct moment to;
};

/* A group of options whose field is a struct scope. */
extern const struct option_row scope_rows[];

/* For a reader that found nothing: says so if these options may be the cause. */
void scope_explain_nothing(const struct scope *scope);

/* Both ends are included. They are known once the reader has given a record. */
uint64_t scope_start(const struct scope *scope, const struct log_reader *reader);
uint64_t scope_end(const struct scope *scope, const struct log_reader *reader);

bool scope_has(const struct scope *scope, const struct log_reader *reader, uint32_t pid,
	       uint32_t vcpu, uint64_t time);

#endif
