/* SPDX-License-Identifier: GPL-2.0-only */
/* Process 1 of the lab: sets the machine up, runs the job and reports to the host. */
#ifndef TOOLS_LAB_INIT_INIT_H
#define TOOLS_LAB_INIT_INIT_H

/* Returns only if the host cannot be reached, which panics the kernel. */
void init_run(void);

#endif
