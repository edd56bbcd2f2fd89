/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_SELFTEST_COMMAND_H
#define TOOLS_CMD_SELFTEST_COMMAND_H

/* ptvisor selftest */
int cmd_selftest(int argc, char **argv);

#endif
