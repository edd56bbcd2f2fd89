/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks another program of this machine. */
#ifndef TOOLS_LAB_OUTPUT_H
#define TOOLS_LAB_OUTPUT_H

#include "lab/strings.h"

/*
 * Adds the lines that the program prints to a list. Its errors and its status are of no interest.
 * Returns -1 after a message.
 */
int output_read(char *const argv[], struct strings *lines);

#endif
