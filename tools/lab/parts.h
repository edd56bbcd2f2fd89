/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that a lab is made of. */
#ifndef TOOLS_LAB_PARTS_H
#define TOOLS_LAB_PARTS_H

#include "lab/installation.h"
#include "lab/lab.h"

struct parts {
	struct installation ptvisor;
	char init[PATH_MAX];
	char kernel[PATH_MAX]; /* the folder of the unpacked kernel and its KVM modules */
	char module[PATH_MAX]; /* ptvisor's, for that kernel; empty with options->kvm */
};

/*
 * An installed ptvisor fetches the kernel and builds the module if the user's cache lacks them. In
 * a checkout that is make's job. Returns 0, or what lab_run() is to return.
 */
int parts_gather(struct parts *parts, const struct lab_options *options);

#endif
