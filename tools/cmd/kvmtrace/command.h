/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_KVMTRACE_COMMAND_H
#define TOOLS_CMD_KVMTRACE_COMMAND_H

/* The program kvmtrace */
int cmd_kvmtrace(int argc, char **argv);

#endif
