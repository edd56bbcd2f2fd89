/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_COMMON_OPTIONS_H
#define TOOLS_COMMON_OPTIONS_H

/* Says why getopt_long() gave '?' or ':' for this word of a ptvisor command. Returns -1. */
int refuse_option(const char *command, int id, const char *word);

#endif
