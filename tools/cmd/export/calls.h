/* SPDX-License-Identifier: GPL-2.0-only */
/* Exports the exits and the calls of a vCPU that has flow. */
#ifndef TOOLS_CMD_EXPORT_CALLS_H
#define TOOLS_CMD_EXPORT_CALLS_H

#include "cmd/export/format.h"
#include "common/reader_status.h"

/* exits is as in a struct locator. */
enum reader_status export_with_calls(struct exporter *exporter, FILE *exits, unsigned int vcpu);

#endif
