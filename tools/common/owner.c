// SPDX-License-Identifier: GPL-2.0-only
#include "common/owner.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void give_to_caller(int folder, const char *name)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");

	/* A file system that has no owners refuses, and its files can be read all the same. */
	if (!geteuid() && user && group)
		(void)!fchownat(folder, name, strtoul(user, NULL, 10), strtoul(group, NULL, 10),
				AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW);
}
