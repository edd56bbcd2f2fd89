// SPDX-License-Identifier: GPL-2.0-only
#include "recording/destination.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/message.h"
#include "recording/layout.h"
#include "recording/manifest.h"

/* A draft is all that a recorder leaves if it is killed before its first manifest stands. */
static bool counts_as_content(const char *name)
{
	return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
	       strcmp(name, MANIFEST_DRAFT_FILE) != 0;
}

static int require_empty(const struct folder *folder)
{
	struct folder_list list;
	int result = folder_list(folder, &list);

	for (int i = 0; !result && i < list.count; i++)
		if (counts_as_content(list.entries[i]->d_name))
			result = fail("%s is not a recording, and holds %s; choose another folder",
				      folder->path, list.entries[i]->d_name);
	folder_list_free(&list);
	return result;
}

static int remove_data(const struct folder *folder)
{
	struct folder_list list;
	int result = folder_list(folder, &list);

	for (int i = 0; !result && i < list.count; i++) {
		const char *name = list.entries[i]->d_name;

		if (layout_is_data(name) && unlinkat(folder->fd, name, 0))
			result = fail("cannot remove %s/%s: %m", folder->path, name);
	}
	folder_list_free(&list);
	return result;
}

static int check_and_lock(const struct folder *folder)
{
	if (access(folder->path, W_OK | X_OK))
		return fail("cannot write to %s: %m", folder->path);
	/* A file system that has no locks can still hold a recording. */
	if (flock(folder->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail("another ptvisor is recording to %s", folder->path);
	return manifest_is_ours(folder) ? 0 : require_empty(folder);
}

int destination_check(const char *path)
{
	struct folder folder;
	struct stat info;
	int result;

	if (*path && lstat(path, &info) && errno == ENOENT) {
		if (access(dirname(strdupa(path)), W_OK | X_OK))
			return fail("cannot create %s: %m", path);
		return 0;
	}
	if (folder_open(&folder, path))
		return -1;
	result = check_and_lock(&folder);
	folder_close(&folder);
	return result;
}

int destination_prepare(struct folder *folder, const char *path)
{
	if (mkdir(path, 0700) && errno != EEXIST)
		return fail("cannot create %s: %m", path);
	if (folder_open(folder, path))
		return -1;
	if (check_and_lock(folder) || remove_data(folder)) {
		folder_close(folder);
		return -1;
	}
	return 0;
}
