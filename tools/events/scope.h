/* SPDX-License-Identifier: GPL-2.0-only */
/* The options that narrow a reader to some vCPUs and a span of time. */
#ifndef TOOLS_EVENTS_SCOPE_H
#define TOOLS_EVENTS_SCOPE_H

#include <getopt.h>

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

enum scope_option {
	OPTION_PID = 0x200,
	OPTION_VCPU,
	OPTION_FROM,
	OPTION_TO,
};

/* clang-format off */
#define SCOPE_OPTIONS \
	{ "pid", required_argument, NULL, OPTION_PID }, \
	{ "vcpu", required_argument, NULL, OPTION_VCPU }, \
	{ "from", required_argument, NULL, OPTION_FROM }, \
	{ "to", required_argument, NULL, OPTION_TO }

#define SCOPE_HELP \
	"  --vcpu N          only this vCPU\n" \
	"  --pid N           only this process\n" \
	"  --from T, --to T  only this span: 1.5s, 20ms, 300us or 80ns after the first record,\n" \
	"                    or with no unit a time as 'ptvisor log' prints it\n"
/* clang-format on */

/* Takes one of these options from option_next(), or its refusal. -1 after a message. */
int scope_take_option(struct scope *scope, int option);

/* For a reader that found nothing: says so if these options may be the cause. */
void scope_explain_nothing(const struct scope *scope);

/* Both ends are included. They are known once the reader has given a record. */
uint64_t scope_start(const struct scope *scope, const struct log_reader *reader);
uint64_t scope_end(const struct scope *scope, const struct log_reader *reader);

bool scope_has(const struct scope *scope, const struct log_reader *reader, uint32_t pid,
	       uint32_t vcpu, uint64_t time);

#endif
