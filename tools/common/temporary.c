// SPDX-License-Identifier: GPL-2.0-only
#include "common/temporary.h"

#include <ftw.h>
#include <stdlib.h>

#include "common/message.h"

int temporary_folder_create(char path[PATH_MAX], const char *purpose)
{
	snprintf(path, PATH_MAX, "%s/ptvisor-%s.XXXXXX", getenv("TMPDIR") ?: P_tmpdir, purpose);
	return mkdtemp(path) ? 0 : fail("cannot create %s: %m", path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

void temporary_folder_remove(const char *path)
{
	nftw(path, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}
