/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_RECORD_COMMAND_H
#define TOOLS_RECORD_COMMAND_H

/* ptvisor record */
int cmd_record(int argc, char **argv);

#endif
