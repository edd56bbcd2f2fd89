/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes the files that come back from the lab, which is not trusted to name them. */
#ifndef TOOLS_LAB_INBOX_H
#define TOOLS_LAB_INBOX_H

#include <limits.h>
#include <stdbool.h>

#include "lab/link.h"
#include "lab/strings.h"

/* Starts as zeros but for the roots. */
struct inbox {
	const struct strings *roots; /* absolute paths with no link in them */
	bool receiving; /* a file, which the fields below describe */
	int folder, file;
	char path[PATH_MAX];
	char draft[32]; /* its name until it is whole */
};

/*
 * Takes a FRAME_FOLDER, FRAME_SYMLINK, FRAME_FILE or FRAME_CONTENTS. It writes only at or beneath
 * a root, follows no symbolic link, and replaces a file only with a whole one.
 *
 * Returns -1 after a message. The rest of that file is then dropped, and others can follow.
 */
int inbox_take(struct inbox *inbox, const struct frame *frame);

/* Removes a file that is not whole. */
void inbox_close(struct inbox *inbox);

#endif
