/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_LOG_COMMAND_H
#define TOOLS_CMD_LOG_COMMAND_H

/* ptvisor log */
int cmd_log(int argc, char **argv);

#endif
