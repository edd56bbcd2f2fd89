/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells libipt about the CPU and the filters, which it needs to work around errata. */
#ifndef TOOLS_FLOW_PT_CONFIG_H
#define TOOLS_FLOW_PT_CONFIG_H

#include <intel-pt.h>

#include "flow/source.h"

/* The model itself if libipt knows it, else the nearest that it does know. */
struct cpu_model nearest_known_cpu(struct cpu_model cpu);

/* For the whole trace. */
struct pt_config flow_pt_config(const struct flow_source *source);

#endif
