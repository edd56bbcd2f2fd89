/* SPDX-License-Identifier: GPL-2.0-only */
/* What programs need in order to start in the lab. */
#ifndef TOOLS_LAB_PROGRAMS_H
#define TOOLS_LAB_PROGRAMS_H

#include "lab/payload.h"

#define BUSYBOX "/bin/busybox"

/* All return -1 after a message. */

/* Adds ptvisor's programs, which are in this folder. */
int programs_add_tools(struct payload *payload, const char *folder);

/*
 * Adds the program that a command's name stands for. A bare name is left to the lab if it is one
 * of ptvisor's programs or a busybox applet, and is otherwise looked up on PATH.
 */
int programs_add_command(struct payload *payload, const char *name);

/* Adds the shared libraries and the interpreters of all the executable files in the payload. */
int programs_add_needs(struct payload *payload);

#endif
