/* SPDX-License-Identifier: GPL-2.0-only */
/* Decides what goes into the lab. */
#ifndef TOOLS_LAB_PACK_H
#define TOOLS_LAB_PACK_H

#include "lab/lab.h"
#include "lab/parts.h"
#include "lab/payload.h"

struct job {
	const struct lab_options *options; /* with no field left to its default */
	char *const *argv;
	bool terminal;
	struct parts parts;
	struct strings roots; /* pack_job() lists here what may come back */
};

/* Adds everything that the lab's init needs to run the job. Returns -1 after a message. */
int pack_job(struct payload *payload, struct job *job);

#endif
