/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_EXPORT_COMMAND_H
#define TOOLS_CMD_EXPORT_COMMAND_H

int cmd_export(int argc, char **argv);

#endif
