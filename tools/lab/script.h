/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs one of the scripts that fill the user's cache. */
#ifndef TOOLS_LAB_SCRIPT_H
#define TOOLS_LAB_SCRIPT_H

#include <limits.h>

/*
 * what, such as "building the module", is the progress. Each line of the script's standard error
 * becomes a message. answer, unless it is NULL, gets its standard output.
 *
 * Returns 0, or STATUS_ERROR after a message. Signal N, if it is SIGINT, SIGTERM or SIGHUP, ends
 * the script and all that it has started, and gives STATUS_SIGNALLED + N.
 */
int script_run(const char *what, const char *const argv[], char answer[PATH_MAX]);

#endif
