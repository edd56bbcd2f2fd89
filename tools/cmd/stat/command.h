/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_STAT_COMMAND_H
#define TOOLS_CMD_STAT_COMMAND_H

int cmd_stat(int argc, char **argv);
int cmd_diff(int argc, char **argv);

#endif
