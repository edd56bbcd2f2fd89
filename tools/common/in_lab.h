/* SPDX-License-Identifier: GPL-2.0-only */
/* What a program can know of the lab that it runs in. */
#ifndef TOOLS_COMMON_IN_LAB_H
#define TOOLS_COMMON_IN_LAB_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LAB_FILE_SYSTEM "ptvisor-lab" /* the source of its root's mount */
#define LAB_RECORDING "/lab/recording"

static inline bool lab_inside(void)
{
	return !strcmp(getenv("PTVISOR_LAB") ?: "", "1");
}

/*
 * Whether this is the lab's own command, and records for a ptvisor on the host. That one has
 * prepared LAB_RECORDING, has put the symbols there, and will give the recording its name.
 */
static inline bool lab_records_for_host(void)
{
	return lab_inside() && getppid() == 1 && !access(LAB_RECORDING, F_OK);
}

#endif
