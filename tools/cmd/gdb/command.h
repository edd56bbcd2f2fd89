/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_GDB_COMMAND_H
#define TOOLS_CMD_GDB_COMMAND_H

int cmd_gdb(int argc, char **argv);

#endif
