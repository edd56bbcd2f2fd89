/* SPDX-License-Identifier: GPL-2.0-only */
/* ptvisor run */
#ifndef TOOLS_RUNNER_RUN_H
#define TOOLS_RUNNER_RUN_H

int cmd_run(int argc, char **argv);

#endif
