/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_RECORD_COMMAND_H
#define TOOLS_CMD_RECORD_COMMAND_H

/* ptvisor record */
int cmd_record(int argc, char **argv);

#endif
