// SPDX-License-Identifier: GPL-2.0-only
#include "common/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/in_lab.h"
#include "common/message.h"

static void name_disk(dev_t device, bool quota)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char line[2 * PATH_MAX];
	struct mntent mount;

	while (mounts && getmntent_r(mounts, &mount, line, sizeof(line))) {
		struct statx status;

		/* A server that is away must not hold this up, and none is to be mounted for it. */
		if (statx(AT_FDCWD, mount.mnt_dir, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, 0,
			  &status) ||
		    makedev(status.stx_dev_major, status.stx_dev_minor) != device)
			continue;
		/* The lab's files are on a disk of its host, which names that itself. */
		if (strcmp(mount.mnt_fsname, LAB_FILE_SYSTEM) != 0)
			message("%s %s, mounted at %s, is full",
				quota ? "your quota on the disk" : "the disk", mount.mnt_fsname,
				mount.mnt_dir);
		break;
	}
	if (mounts)
		endmntent(mounts);
}

bool disk_say_if_full(int folder, const char *path)
{
	static _Atomic dev_t named;
	int error = errno;
	struct stat status;

	if (error != ENOSPC && error != EDQUOT)
		return false;
	if (!fstatat(folder, path, &status, AT_EMPTY_PATH) &&
	    atomic_exchange(&named, status.st_dev) != status.st_dev)
		name_disk(status.st_dev, error == EDQUOT);
	errno = error;
	return true;
}
