/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where a recording may go: a new folder, an empty one, or an earlier recording. It is made in a
 * draft, so that a run in which no guest starts leaves the earlier one as it was.
 */
#ifndef TOOLS_RECORDING_DESTINATION_H
#define TOOLS_RECORDING_DESTINATION_H

#include <limits.h>

#include "recording/folder.h"

#define DESTINATION_DRAFT ".draft" /* a folder in the recording's */

struct destination {
	struct folder folder; /* where the files are; its descriptor keeps its number */
	int place; /* the recording's folder, locked; -1 if the lab's host has that */
	char old[PATH_MAX]; /* where the earlier recording goes; empty if there is none */
	bool created, published;
};

/* Functions that return an int give -1 after a message. */

/* Locks the folder against other recorders, and makes the draft. The path must outlive it. */
int destination_open(struct destination *destination, const char *path);

/* Moves the earlier recording to PATH.old, and the draft into its place. Open files stay valid. */
int destination_publish(struct destination *destination);

/* The same, if the draft has an event log. */
int destination_publish_if_run(struct destination *destination);

/* For a reader that follows a recording: waits while a recorder has only its draft there. */
void destination_await(const char *path);

/* Removes a draft that was not published. Harmless after a failure to open. */
void destination_close(struct destination *destination);

#endif
