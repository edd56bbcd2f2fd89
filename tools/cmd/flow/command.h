/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_FLOW_COMMAND_H
#define TOOLS_CMD_FLOW_COMMAND_H

/* ptvisor flow */
int cmd_flow(int argc, char **argv);

#endif
