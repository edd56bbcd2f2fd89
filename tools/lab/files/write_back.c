// SPDX-License-Identifier: GPL-2.0-only
#include "lab/files/write_back.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/disk.h"
#include "common/message.h"
#include "common/owner.h"
#include "lab/files/contents.h"
#include "lab/files/file_copy.h"
#include "recording/layout.h"

#define BESIDE_SUFFIX ".lab"
#define BESIDE_TRIES 1000
#define NAMED_MAX 20

struct journey {
	struct tree *tree;
	bool in_order;
	mode_t umask;
	char path[PATH_MAX]; /* of the entry at hand */
	unsigned int left_behind;
	int result;
};

/* One entry on its way to the host. */
struct arrival {
	struct journey *journey;
	struct node *node;
	int folder;
	const char *name;
	bool exists; /* on the host, as below */
	struct stat present;
};

typedef void visitor(struct journey *journey, struct node *folder, struct tree_entry *entry,
		     bool comes_back);

static void give_up_on(struct journey *journey, int folder)
{
	int error = errno;

	message("cannot bring %s back from the lab: %m", journey->path);
	errno = error;
	disk_say_if_full(folder, "");
	journey->result = -1;
}

/* Folders come before what they hold. */
static void walk(struct journey *journey, struct node *folder, bool comes_back, visitor *visit)
{
	size_t length = strlen(journey->path), room = sizeof(journey->path) - length;

	for (size_t i = 0; i < folder->count && !folder->streamed; i++) {
		struct tree_entry *entry = folder->entries[i];
		bool inside = comes_back || entry->comes_back;

		if ((size_t)snprintf(journey->path + length, room, "/%s", entry->name) >= room) {
			errno = ENAMETOOLONG;
			give_up_on(journey, -1);
			continue;
		}
		visit(journey, folder, entry, inside);
		if (entry->node)
			walk(journey, entry->node, inside, visit);
	}
	journey->path[length] = '\0';
}

/* What the lab has only moved is copied first, for the host's files are about to change. */
static void secure(struct journey *journey, struct node *folder, struct tree_entry *entry,
		   bool comes_back)
{
	struct node *node = entry->node;

	if (!node || !comes_back)
		return;
	if (!node->own && node->source && !strcmp(node->source, journey->path) &&
	    node->status.st_nlink == 1)
		node->changed = false;
	else
		node->changed |= folder->changed;
	if (!node->changed)
		return;
	if (S_ISREG(node->status.st_mode) ? contents_own(node, node->status.st_size) :
					    tree_list(journey->tree, node)) {
		give_up_on(journey, -1);
		entry->node = NULL;
		entry->removed = false;
	}
}

/* Opens the folder that holds a path. */
static int open_folder(const char *path)
{
	int folder = open("/", O_PATH | O_CLOEXEC);
	char *rest = strdupa(path + 1);

	for (char *name = strsep(&rest, "/"); rest && folder >= 0; name = strsep(&rest, "/")) {
		int next = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		close(folder);
		folder = next;
	}
	return folder;
}

static bool changed_meanwhile(const struct arrival *arrival)
{
	const struct timespec *change = &arrival->present.st_ctim;
	const struct timespec *start = &arrival->journey->tree->start;

	return change->tv_sec != start->tv_sec ? change->tv_sec > start->tv_sec :
						 change->tv_nsec > start->tv_nsec;
}

static mode_t mode_for(const struct arrival *arrival)
{
	const struct node *node = arrival->node;

	return node->status.st_mode & ACCESSPERMS & ~(node->mode_set ? 0 : arrival->journey->umask);
}

static int copy_to_new_file(const struct arrival *arrival, const char *name)
{
	int fd = openat(arrival->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
			mode_for(arrival));
	int error;

	if (fd < 0)
		return -1;
	error = file_copy(fd, arrival->node->fd, arrival->node->status.st_size) ? errno : 0;
	if (close(fd) && !error)
		error = errno;
	if (error)
		unlinkat(arrival->folder, name, 0);
	errno = error;
	return error ? -1 : 0;
}

/* Fails with EEXIST unless the name is free. A copy that is on this disk already only needs it. */
static int create(const struct arrival *arrival, const char *name)
{
	const struct node *node = arrival->node;
	char self[32];

	if (S_ISLNK(node->status.st_mode))
		return symlinkat(node->target, arrival->folder, name);
	snprintf(self, sizeof(self), "/proc/self/fd/%d", node->fd);
	fchmod(node->fd, mode_for(arrival));
	if (linkat(AT_FDCWD, self, arrival->folder, name, AT_SYMLINK_FOLLOW) &&
	    (errno == EEXIST || copy_to_new_file(arrival, name)))
		return -1;
	give_to_caller(arrival->folder, name);
	return 0;
}

static int create_beside(const struct arrival *arrival, char name[NAME_MAX + 1])
{
	const int length = NAME_MAX - (int)sizeof(BESIDE_SUFFIX ".1000");

	for (unsigned int try = 0; try < BESIDE_TRIES; try++) {
		snprintf(name, NAME_MAX + 1, "%.*s" BESIDE_SUFFIX "%s%.0u", length, arrival->name,
			 try ? "." : "", try);
		if (!create(arrival, name))
			return 0;
		if (errno != EEXIST)
			break;
	}
	return -1;
}

static int put_beside(const struct arrival *arrival, const char *reason)
{
	char name[NAME_MAX + 1];

	if (create_beside(arrival, name))
		return -1;
	message("%s %s; the lab's version is beside it, as %s", arrival->journey->path, reason,
		name);
	return 0;
}

static int replace(const struct arrival *arrival)
{
	char name[NAME_MAX + 1];

	if (create_beside(arrival, name))
		return -1;
	return renameat(arrival->folder, name, arrival->folder, arrival->name);
}

/* In place, so that it keeps its owner, its other names and its holes. A full disk shows first. */
static int update(const struct arrival *arrival)
{
	const struct node *node = arrival->node;
	int fd = openat(arrival->folder, arrival->name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	off_t size = node->status.st_size;
	char reason[128];

	/* A program that runs, or a read-only file, can still give its name to another file. */
	if (fd < 0 && !node->source)
		return replace(arrival);
	if (fd >= 0 && !file_copy_reserve(fd, node->fd, size) && !file_copy(fd, node->fd, size)) {
		if (node->mode_set)
			fchmod(fd, mode_for(arrival));
		futimens(fd, NULL);
		return close(fd);
	}
	snprintf(reason, sizeof(reason), "cannot be written: %m");
	disk_say_if_full(arrival->folder, "");
	if (fd >= 0)
		close(fd);
	arrival->journey->result = -1;
	return put_beside(arrival, reason);
}

static int bring_file(const struct arrival *arrival)
{
	if (!arrival->exists)
		return create(arrival, arrival->name);
	if (S_ISDIR(arrival->present.st_mode))
		return put_beside(arrival, "is a folder");
	if (changed_meanwhile(arrival))
		return put_beside(arrival, "was changed while the lab ran, and stays");
	if (!arrival->journey->in_order)
		return put_beside(arrival, "stays, because the lab did not end in order");
	if (S_ISREG(arrival->present.st_mode) && S_ISREG(arrival->node->status.st_mode))
		return update(arrival);
	return replace(arrival);
}

static int bring_attributes(const struct arrival *arrival)
{
	const struct node *node = arrival->node;

	if (!arrival->exists || !S_ISREG(arrival->present.st_mode))
		return 0;
	if (changed_meanwhile(arrival)) {
		message("%s was changed while the lab ran, and stays; the lab only touched it",
			arrival->journey->path);
		return 0;
	}
	if (node->mode_set && fchmodat(arrival->folder, arrival->name, mode_for(arrival), 0))
		return -1;
	return node->touched ? utimensat(arrival->folder, arrival->name, NULL, 0) : 0;
}

static int bring(const struct arrival *arrival)
{
	const struct node *node = arrival->node;

	/* A file that the new recording lacks would pass for a part of it. */
	if (!node)
		return arrival->exists && !changed_meanwhile(arrival) ?
			       unlinkat(arrival->folder, arrival->name, 0) :
			       0;
	if (!node->changed)
		return bring_attributes(arrival);
	if (!S_ISDIR(node->status.st_mode))
		return bring_file(arrival);
	if (arrival->exists && S_ISDIR(arrival->present.st_mode))
		return 0;
	if (mkdirat(arrival->folder, arrival->name, mode_for(arrival) | S_IRWXU))
		return -1;
	give_to_caller(arrival->folder, arrival->name);
	return 0;
}

static bool has_new_recording(struct journey *journey, struct node *folder)
{
	const struct node *manifest = tree_look_up(journey->tree, folder, MANIFEST_FILE);

	return journey->in_order && manifest && manifest->changed;
}

static bool has_news(struct journey *journey, struct node *folder, const struct tree_entry *entry)
{
	const struct node *node = entry->node;

	if (!node)
		return entry->removed && layout_is_data(entry->name) &&
		       has_new_recording(journey, folder);
	if (S_ISREG(node->status.st_mode))
		return node->changed || node->touched || node->mode_set;
	return node->changed && (S_ISDIR(node->status.st_mode) || S_ISLNK(node->status.st_mode));
}

static void deliver(struct journey *journey, struct node *folder, struct tree_entry *entry,
		    bool comes_back)
{
	struct arrival arrival = { .journey = journey, .node = entry->node, .name = entry->name };

	if (!comes_back) {
		if (entry->node && entry->node->changed && S_ISREG(entry->node->status.st_mode) &&
		    ++journey->left_behind <= NAMED_MAX)
			message("%s was written in the lab, and does not come back", journey->path);
		return;
	}
	if (!has_news(journey, folder, entry))
		return;
	arrival.folder = open_folder(journey->path);
	arrival.exists =
		!fstatat(arrival.folder, entry->name, &arrival.present, AT_SYMLINK_NOFOLLOW);
	if (arrival.folder < 0)
		errno = ENOTDIR;
	if (arrival.folder < 0 || bring(&arrival))
		give_up_on(journey, arrival.folder);
	if (arrival.folder >= 0)
		close(arrival.folder);
}

int write_back(struct tree *tree, bool in_order)
{
	struct journey journey = { .tree = tree, .in_order = in_order, .umask = umask(0) };
	struct node *root = tree_node(tree, TREE_ROOT_ID);

	walk(&journey, root, root->comes_back, secure);
	walk(&journey, root, root->comes_back, deliver);
	umask(journey.umask);
	if (journey.left_behind > NAMED_MAX)
		message("nor do %u more files", journey.left_behind - NAMED_MAX);
	if (journey.left_behind)
		message("what is written in the current folder, or in one that --with names, comes back");
	return journey.result;
}
