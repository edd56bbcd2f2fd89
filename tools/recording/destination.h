/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a recording may go: a new folder, an empty one, or an earlier recording. */
#ifndef TOOLS_RECORDING_DESTINATION_H
#define TOOLS_RECORDING_DESTINATION_H

#include "recording/folder.h"

/* Whether a recording may go to this path. Changes nothing. -1 after a message. */
int destination_check(const char *path);

/*
 * Checks, makes the folder if need be, locks it against other recorders until it is closed, and
 * removes an earlier recording's data. Its manifest stays, to be replaced. -1 after a message.
 */
int destination_prepare(struct folder *folder, const char *path);

#endif
