/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_WHY_COMMAND_H
#define TOOLS_CMD_WHY_COMMAND_H

/* ptvisor why */
int cmd_why(int argc, char **argv);

#endif
