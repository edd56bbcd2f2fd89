/* SPDX-License-Identifier: GPL-2.0-only */
/* Where this program's own files are. Only its real path says so, so the tree can be moved. */
#ifndef TOOLS_LAB_INSTALLATION_H
#define TOOLS_LAB_INSTALLATION_H

#include <limits.h>
#include <stdbool.h>

/* The module's source, in the library. */
#define INSTALLED_MODULE_SOURCE "module"

struct installation {
	bool installed; /* by "make install" or as a package; else it is a checkout's build */
	char programs[PATH_MAX]; /* PREFIX/bin, or BUILD/bin */
	char library[PATH_MAX]; /* PREFIX/lib/ptvisor, or BUILD */
};

/* Returns -1 after a message. */
int installation_find(struct installation *installation);

#endif
