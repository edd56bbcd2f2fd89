/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_DOCTOR_COMMAND_H
#define TOOLS_CMD_DOCTOR_COMMAND_H

/* ptvisor doctor */
int cmd_doctor(int argc, char **argv);

#endif
