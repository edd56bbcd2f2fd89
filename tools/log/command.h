/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_LOG_COMMAND_H
#define TOOLS_LOG_COMMAND_H

/* ptvisor log */
int cmd_log(int argc, char **argv);

/* The program kvmtrace */
int cmd_kvmtrace(int argc, char **argv);

/* The program kvmtrace_format */
int cmd_kvmtrace_format(int argc, char **argv);

#endif
