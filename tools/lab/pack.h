/* SPDX-License-Identifier: GPL-2.0-only */
/* Decides what the lab can see, and what comes back. */
#ifndef TOOLS_LAB_PACK_H
#define TOOLS_LAB_PACK_H

#include "lab/files/tree.h"
#include "lab/lab.h"
#include "lab/parts.h"

struct job {
	const struct lab_options *options; /* with no field left to its default */
	char *const *argv;
	bool terminal;
	struct parts parts;
};

/* Puts everything that the job needs into the tree. Returns -1 after a message. */
int pack_job(struct tree *tree, const struct job *job);

#endif
