/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks another program of this machine. */
#ifndef TOOLS_COMMON_PROGRAM_OUTPUT_H
#define TOOLS_COMMON_PROGRAM_OUTPUT_H

#include "common/strings.h"

/*
 * Adds the lines that the program prints to a list. Its errors and its status are of no interest.
 * Returns -1 after a message.
 */
int output_read(char *const argv[], struct strings *lines);

#endif
