/* SPDX-License-Identifier: GPL-2.0-only */
/* Brings the lab's changes from the tree to the host's files, once the lab has ended. */
#ifndef TOOLS_LAB_FILES_WRITE_BACK_H
#define TOOLS_LAB_FILES_WRITE_BACK_H

#include <stdbool.h>

#include "lab/files/tree.h"

/*
 * It writes only where the tree says that files come back, follows no symbolic link, and names the
 * lab's other files. A file that the host has changed meanwhile stays, and the lab's goes beside it.
 * So does every file of the host's unless the lab has ended in order.
 *
 * Returns -1 after a message if a file could not be written. The others still are.
 */
int write_back(struct tree *tree, bool in_order);

#endif
