/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_LAB_COMMAND_H
#define TOOLS_CMD_LAB_COMMAND_H

/* ptvisor lab */
int cmd_lab(int argc, char **argv);

#endif
