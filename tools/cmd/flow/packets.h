/* SPDX-License-Identifier: GPL-2.0-only */
/* Lists a trace's packets. That needs no code. */
#ifndef TOOLS_CMD_FLOW_PACKETS_H
#define TOOLS_CMD_FLOW_PACKETS_H

#include "cmd/flow/report.h"

/* Returns as flow_report_print() does. */
int64_t flow_packets_print(const struct flow_report *report, const struct flow_source *source);

#endif
