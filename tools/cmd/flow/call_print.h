/* SPDX-License-Identifier: GPL-2.0-only */
/* A call tree as text. */
#ifndef TOOLS_CMD_FLOW_CALL_PRINT_H
#define TOOLS_CMD_FLOW_CALL_PRINT_H

#include "flow/call_node.h"

/* A heading, and a line for each node below the root. */
void call_print(const struct call_node *root, const struct symbols *symbols, FILE *out);

#endif
