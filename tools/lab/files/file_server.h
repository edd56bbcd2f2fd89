/* SPDX-License-Identifier: GPL-2.0-only */
/* Answers the FUSE requests of the lab's kernel from the tree. The lab is not trusted. */
#ifndef TOOLS_LAB_FILES_FILE_SERVER_H
#define TOOLS_LAB_FILES_FILE_SERVER_H

#include "lab/files/tree.h"
#include "lab/link/link.h"
#include "recording/destination.h"

/* The most that a request reads or writes, so that it and its answer each fit in a frame. */
#define FILE_SERVER_PAGES 15

struct file_server {
	struct tree *tree;
	struct destination *recording; /* where the tree's streamed folder leads, or NULL */
	bool failed; /* the host could not keep what the lab wrote, and has said so */
};

/* The frames hold messages as /dev/fuse has them. Every request gets an answer. */
void file_server_answer(struct file_server *server, const struct frame *request,
			struct frame *answer);

#endif
