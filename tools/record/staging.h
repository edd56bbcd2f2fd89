/* SPDX-License-Identifier: GPL-2.0-only */
/* The lab records to a folder of its own, so that a failed lab costs no earlier recording. */
#ifndef TOOLS_RECORD_STAGING_H
#define TOOLS_RECORD_STAGING_H

#include <limits.h>
#include <stdbool.h>

struct staging {
	char path[PATH_MAX];
};

/* Both return -1 after a message. */
int staging_create(struct staging *staging);

/* Moves the recording, if the lab made one, to its folder. If that fails, it stays where it is. */
int staging_deliver(const struct staging *staging, const char *folder, bool *recorded);

#endif
