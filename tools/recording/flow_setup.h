/* SPDX-License-Identifier: GPL-2.0-only */
/* How a recording's flow was traced: the manifest's "flow_config", written and read. */
#ifndef TOOLS_RECORDING_FLOW_SETUP_H
#define TOOLS_RECORDING_FLOW_SETUP_H

#include <jansson.h>
#include <ptvisor/control.h>
#include <stdbool.h>

enum flow_unit {
	FLOW_UNIT_SOFTWARE,
	FLOW_UNIT_HARDWARE,
	FLOW_UNIT_FOREIGN, /* of a trace from elsewhere, which may have any filter */
};

/* The part that a reader needs. Zeroed, the software unit traced everything. */
struct flow_setup {
	enum flow_unit unit;
	bool keep_end;
	struct ptv_flow_filter filter;
};

/* The name of PTV_UNIT_SOFTWARE or PTV_UNIT_HARDWARE. */
const char *flow_unit_name(enum ptv_flow_unit unit);

/* Of a configuration that the module has accepted. NULL when memory runs out. */
json_t *flow_setup_describe(const struct ptv_flow_config *config);

/* Whether the description is valid. An absent one is, and gives the zeroed setup. */
bool flow_setup_read(struct flow_setup *setup, const json_t *description);

#endif
