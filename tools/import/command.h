/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_IMPORT_COMMAND_H
#define TOOLS_IMPORT_COMMAND_H

int cmd_import(int argc, char **argv);

#endif
