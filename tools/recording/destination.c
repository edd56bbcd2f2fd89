// SPDX-License-Identifier: GPL-2.0-only
#include "recording/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/disk.h"
#include "common/in_lab.h"
#include "common/message.h"
#include "common/owner.h"
#include "recording/layout.h"
#include "recording/manifest.h"

#define LOCK_TRIES 1000
#define AWAIT_US 50000
#define READERS_LOCK_US 1000

/* A draft is all that a recorder leaves if it is killed before its guest runs. */
static bool counts_as_content(const char *name)
{
	return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
	       strcmp(name, DESTINATION_DRAFT) != 0;
}

static int require_empty(const struct folder *folder, const char *remedy)
{
	struct folder_list list;
	int result = folder_list(folder, &list);

	for (int i = 0; !result && i < list.count; i++)
		if (counts_as_content(list.entries[i]->d_name))
			result = fail("%s is not a recording, and holds %s; %s", folder->path,
				      list.entries[i]->d_name, remedy);
	folder_list_free(&list);
	return result;
}

static int move_file(const struct folder *from, const struct folder *to, const char *name)
{
	if (to ? !renameat(from->fd, name, to->fd, name) : !unlinkat(from->fd, name, 0))
		return 0;
	disk_say_if_full(from->fd, "");
	return fail("cannot %s %s/%s: %m", to ? "move" : "remove", from->path, name);
}

/* Moves a recording's files, or without a folder removes them. Others stay. The manifest is last. */
static int move_files(const struct folder *from, const struct folder *to)
{
	struct folder_list list;
	int result = folder_list(from, &list);

	for (int i = 0; !result && i < list.count; i++) {
		const char *name = list.entries[i]->d_name;

		if (layout_is_ours(name) && strcmp(name, MANIFEST_FILE) != 0)
			result = move_file(from, to, name);
	}
	folder_list_free(&list);
	return result || !folder_has(from, MANIFEST_FILE) ? result :
							    move_file(from, to, MANIFEST_FILE);
}

/* A file system that has no locks can still hold a recording. A reader's lock is soon gone. */
static int lock(const struct folder *folder)
{
	unsigned int tries = 0;

	if (access(folder->path, W_OK | X_OK))
		return fail("cannot write to %s: %m", folder->path);
	while (flock(folder->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		if (folder_is_locked(folder) || ++tries == LOCK_TRIES)
			return fail("another ptvisor is recording to %s", folder->path);
		usleep(READERS_LOCK_US);
	}
	return 0;
}

/* Returns 1 if it has made the folder. */
static int make_folder(int parent, const char *name, const char *path)
{
	if (!mkdirat(parent, name, 0700)) {
		give_to_caller(parent, name);
		return 1;
	}
	if (errno == EEXIST)
		return 0;
	disk_say_if_full(parent, dirname(strdupa(name)));
	return fail("cannot create %s: %m", path);
}

/* Files cannot be moved out of a mount, nor into a folder that is not ours to write. */
static int name_old(struct destination *destination, const char *path)
{
	struct statx status = {};
	char real[PATH_MAX];
	bool beside;

	if (!realpath(path, real))
		return fail("cannot find %s: %m", path);
	statx(destination->place, "", AT_EMPTY_PATH, 0, &status);
	beside = !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
		 !access(dirname(strdupa(real)), W_OK | X_OK);
	if (snprintf(destination->old, PATH_MAX, beside ? "%s.old" : "%s/old", real) >= PATH_MAX)
		return fail("this path is too long: %s", real);
	return 0;
}

static int open_old(struct folder *old, const char *path)
{
	if (folder_open(old, path))
		return -1;
	if (!lock(old) &&
	    (manifest_is_ours(old) ||
	     !require_empty(old, "the earlier recording is to go there, so give it another name")))
		return 0;
	folder_close(old);
	return -1;
}

static int check_old(struct destination *destination, const char *path)
{
	struct folder old;
	struct stat status;

	if (name_old(destination, path))
		return -1;
	if (lstat(destination->old, &status))
		return 0;
	if (!S_ISDIR(status.st_mode))
		return fail(
			"%s is not a folder; the earlier recording is to go there, so give it another name",
			destination->old);
	if (open_old(&old, destination->old))
		return -1;
	folder_close(&old);
	return 0;
}

static int open_place(struct destination *destination, const char *path)
{
	int made = make_folder(AT_FDCWD, path, path);
	struct folder place;

	if (made < 0 || folder_open(&place, path))
		return -1;
	if (lock(&place)) {
		folder_close(&place);
		return -1;
	}
	destination->place = place.fd;
	destination->created = made;
	return manifest_is_ours(&place) ? check_old(destination, path) :
					  require_empty(&place, "choose another folder");
}

static int open_draft(struct destination *destination)
{
	struct folder *draft = &destination->folder;

	if (make_folder(destination->place, DESTINATION_DRAFT, draft->path) < 0)
		return -1;
	draft->fd = openat(destination->place, DESTINATION_DRAFT,
			   O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (draft->fd < 0)
		return fail("cannot open %s/" DESTINATION_DRAFT ": %m", draft->path);
	return move_files(draft, NULL);
}

int destination_open(struct destination *destination, const char *path)
{
	*destination = (struct destination){ .folder = { path, -1 }, .place = -1 };
	if (lab_records_for_host()) {
		int result = folder_open(&destination->folder, LAB_RECORDING);

		destination->folder.path = path;
		return result;
	}
	if (!open_place(destination, path) && !open_draft(destination))
		return 0;
	destination_close(destination);
	return -1;
}

static int keep_old(const struct destination *destination, const struct folder *place)
{
	struct folder old;
	int result;

	if (!*destination->old)
		return 0;
	if (make_folder(AT_FDCWD, destination->old, destination->old) < 0 ||
	    open_old(&old, destination->old))
		return -1;
	result = move_files(&old, NULL) ?: move_files(place, &old);
	folder_close(&old);
	give_to_caller(place->fd, "");
	return result;
}

int destination_publish(struct destination *destination)
{
	const struct folder place = { destination->folder.path, destination->place };

	if (!destination->published && place.fd >= 0) {
		if (keep_old(destination, &place))
			return -1;
		*destination->old = '\0';
		if (move_files(&destination->folder, &place))
			return -1;
		dup3(place.fd, destination->folder.fd, O_CLOEXEC);
		unlinkat(place.fd, DESTINATION_DRAFT, AT_REMOVEDIR);
	}
	destination->published = true;
	return 0;
}

int destination_publish_if_run(struct destination *destination)
{
	struct folder_list list;
	unsigned int cpu;
	bool run = false;

	if (destination->published)
		return 0;
	if (folder_list(&destination->folder, &list))
		return -1;
	for (int i = 0; i < list.count; i++) {
		const char *name = list.entries[i]->d_name;
		struct stat status;

		run |= layout_matches(FILE_LOG, name, &cpu) &&
		       !fstatat(destination->folder.fd, name, &status, 0) && status.st_size;
	}
	folder_list_free(&list);
	return run ? destination_publish(destination) : 0;
}

void destination_await(const char *path)
{
	struct folder place = { path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };

	while (place.fd >= 0 && folder_is_locked(&place) && folder_has(&place, DESTINATION_DRAFT))
		usleep(AWAIT_US);
	folder_close(&place);
}

void destination_close(struct destination *destination)
{
	if (!destination->published && destination->place >= 0) {
		if (destination->folder.fd >= 0 && !move_files(&destination->folder, NULL))
			unlinkat(destination->place, DESTINATION_DRAFT, AT_REMOVEDIR);
		if (destination->created)
			rmdir(destination->folder.path);
	}
	if (destination->place >= 0)
		close(destination->place);
	destination->place = -1;
	folder_close(&destination->folder);
}
