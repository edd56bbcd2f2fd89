/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs the guest in the lab instead, and brings its recording back. */
#ifndef TOOLS_CMD_RUN_RELAUNCH_H
#define TOOLS_CMD_RUN_RELAUNCH_H

#include <stdbool.h>

#include "cmd/run/options.h"

/* qemu: it needs that too. Returns the exit status, and whether there is a new recording. */
int relaunch_in_lab(const struct run_options *options, bool qemu, const char *obstacle,
		    bool *recorded);

#endif
