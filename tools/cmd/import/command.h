/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_IMPORT_COMMAND_H
#define TOOLS_CMD_IMPORT_COMMAND_H

int cmd_import(int argc, char **argv);

#endif
