/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether two traces tell the same story. */
#ifndef TOOLS_CMD_SELFTEST_COMPARE_H
#define TOOLS_CMD_SELFTEST_COMPARE_H

#include "flow/decoder.h"

struct named_flow {
	const char *name;
	struct flow_source source;
};

/*
 * Prints the verdict: how much they agree on, or where they part. A gap never agrees, nor does an
 * empty flow. Returns 1 if they agree, 0 if not, or -1 after a message.
 */
int flows_compare(const struct named_flow flows[2], FILE *out);

#endif
