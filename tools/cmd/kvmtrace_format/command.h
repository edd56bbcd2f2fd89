/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_KVMTRACE_FORMAT_COMMAND_H
#define TOOLS_CMD_KVMTRACE_FORMAT_COMMAND_H

/* The program kvmtrace_format */
int cmd_kvmtrace_format(int argc, char **argv);

#endif
