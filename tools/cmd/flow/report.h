/* SPDX-License-Identifier: GPL-2.0-only */
/* Prints one vCPU's flow in one of the views. */
#ifndef TOOLS_CMD_FLOW_REPORT_H
#define TOOLS_CMD_FLOW_REPORT_H

#include "flow/decoder.h"
#include "names/places.h"

enum flow_view {
	VIEW_CALLS,
	VIEW_FUNCTIONS,
	VIEW_INSNS,
	VIEW_IPS,
	VIEW_PACKETS,
};

struct flow_report {
	enum flow_view view;
	uint64_t last; /* only so many instructions or packets from the end; 0 for all */
	const struct places *places;
	FILE *out;
};

/* Returns the number of gaps in what it printed, or -1 after a message. */
int64_t flow_report_print(const struct flow_report *report, const struct flow_source *source);

#endif
