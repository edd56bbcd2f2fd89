/* SPDX-License-Identifier: GPL-2.0-only */
/* ptvisor run */
#ifndef TOOLS_CMD_RUN_COMMAND_H
#define TOOLS_CMD_RUN_COMMAND_H

int cmd_run(int argc, char **argv);

#endif
