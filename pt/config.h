/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace's configuration: checked against a unit's capabilities, and turned into IA32_RTIT_CTL. */
#ifndef PT_CONFIG_H
#define PT_CONFIG_H

#include "pt/rules.h"
#include "ptvisor/control.h"

/* -EINVAL for a bad value and -EOPNOTSUPP for what the unit lacks; refused then names it. */
int config_check(struct ptv_flow_config *config, const struct rtit_caps *caps);

/* Names option in refused, and returns error. */
int config_refuse(struct ptv_flow_config *config, const char *option, int error);

/* Without TraceEn. */
u64 config_ctl(const struct ptv_flow_config *config);

bool filter_has_range(const struct ptv_flow_filter *filter, enum ptv_range_kind kind);

#endif
