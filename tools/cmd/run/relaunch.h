/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs the guest in the lab instead, and brings its recording back. */
#ifndef TOOLS_CMD_RUN_RELAUNCH_H
#define TOOLS_CMD_RUN_RELAUNCH_H

#include <stdbool.h>

#include "cmd/run/options.h"

/*
 * qemu says that the run needs QEMU in the lab. Returns the exit status; *recorded says whether
 * there is a new recording.
 */
int relaunch_in_lab(const struct run_options *options, bool qemu, const char *obstacle,
		    bool *recorded);

#endif
