/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds, in the lab, what the command has written, and turns it into frames for the inbox. */
#ifndef TOOLS_LAB_OUTBOX_H
#define TOOLS_LAB_OUTBOX_H

#include "lab/link.h"
#include "lab/strings.h"

/* Starts as zeros but for the first two fields. */
struct outbox {
	const struct strings *roots; /* they may overlap, and need not exist */
	int (*send)(const struct frame *frame);
	void *known; /* a tsearch() tree of the files that the host has */
};

/* Both return -1 after a message. */

/* Notes the files as they are before the command runs. */
int outbox_survey(struct outbox *outbox);

/* Sends those that are new or changed since. */
int outbox_send(struct outbox *outbox);

void outbox_close(struct outbox *outbox);

#endif
