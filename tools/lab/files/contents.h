/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The bytes of a regular file in the tree. They are read from the host's file until the lab changes
 * them, and from then on are in a copy that has no name. Failures are -1 with errno, and no message.
 */
#ifndef TOOLS_LAB_FILES_CONTENTS_H
#define TOOLS_LAB_FILES_CONTENTS_H

#include <sys/types.h>

#include "lab/files/tree.h"

/* node->fd can be read between these. ESTALE: the host's file has changed, so look it up again. */
int contents_open(struct node *node);
void contents_close(struct node *node);

/* Closes node->fd if nothing can need it again. */
void contents_forget(struct node *node);

/* Makes node->fd the lab's own copy, of at most this many bytes. */
int contents_own(struct node *node, off_t size);

/* Where a copy goes if it cannot be on the disk of its home. */
const char *contents_spare_folder(void);

#endif
