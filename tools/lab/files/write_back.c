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

struct tree_walk {
	struct tree *tree;
	bool in_order;
	mode_t umask;
	char path[PATH_MAX]; /* of the entry at hand */
	unsigned int left_behind;
	int result;
};

/* One entry on its way to the host. */
struct host_file {
	struct tree_walk *tree_walk;
	struct node *node;
	int folder;
	const char *name;
	bool exists; /* on the host, as below */
	struct stat present;
};

typedef void visitor(struct tree_walk *tree_walk, struct node *folder, struct tree_entry *entry,
		     bool comes_back);

static void give_up_on(struct tree_walk *tree_walk, int folder)
{
	int error = errno;

	message("cannot bring %s back from the lab: %m", tree_walk->path);
	errno = error;
	disk_say_if_full(folder, "");
	tree_walk->result = -1;
}

/* Folders come before what they hold. */
static void walk(struct tree_walk *tree_walk, struct node *folder, bool comes_back, visitor *visit)
{
	size_t length = strlen(tree_walk->path), room = sizeof(tree_walk->path) - length;

	for (size_t i = 0; i < folder->count && !folder->streamed; i++) {
		struct tree_entry *entry = folder->entries[i];
		bool inside = comes_back || entry->comes_back;

		if ((size_t)snprintf(tree_walk->path + length, room, "/%s", entry->name) >= room) {
			errno = ENAMETOOLONG;
			give_up_on(tree_walk, -1);
			continue;
		}
		visit(tree_walk, folder, entry, inside);
		if (entry->node)
			walk(tree_walk, entry->node, inside, visit);
	}
	tree_walk->path[length] = '\0';
}

/*
 * A file that the lab has only moved is still read from the host's. It is copied before anything is
 * written back, since that may replace or remove the original.
 */
static void copy_if_moved(struct tree_walk *tree_walk, struct node *folder,
			  struct tree_entry *entry, bool comes_back)
{
	struct node *node = entry->node;

	if (!node || !comes_back)
		return;
	if (!node->own && node->source && !strcmp(node->source, tree_walk->path) &&
	    node->status.st_nlink == 1)
		node->changed = false;
	else
		node->changed |= folder->changed;
	if (!node->changed)
		return;
	if (S_ISREG(node->status.st_mode) ? contents_own(node, node->status.st_size) :
					    tree_list(tree_walk->tree, node)) {
		give_up_on(tree_walk, -1);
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

static bool changed_meanwhile(const struct host_file *host_file)
{
	const struct timespec *change = &host_file->present.st_ctim;
	const struct timespec *start = &host_file->tree_walk->tree->start;

	return change->tv_sec != start->tv_sec ? change->tv_sec > start->tv_sec :
						 change->tv_nsec > start->tv_nsec;
}

static mode_t mode_for(const struct host_file *host_file)
{
	const struct node *node = host_file->node;

	return node->status.st_mode & ACCESSPERMS &
	       ~(node->mode_set ? 0 : host_file->tree_walk->umask);
}

static int copy_to_new_file(const struct host_file *host_file, const char *name)
{
	int fd = openat(host_file->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
			mode_for(host_file));
	int error;

	if (fd < 0)
		return -1;
	error = file_copy(fd, host_file->node->fd, host_file->node->status.st_size) ? errno : 0;
	if (close(fd) && !error)
		error = errno;
	if (error)
		unlinkat(host_file->folder, name, 0);
	errno = error;
	return error ? -1 : 0;
}

/* Fails with EEXIST unless the name is free. A copy that is already on this disk is linked in. */
static int create(const struct host_file *host_file, const char *name)
{
	const struct node *node = host_file->node;
	char self[32];

	if (S_ISLNK(node->status.st_mode))
		return symlinkat(node->target, host_file->folder, name);
	snprintf(self, sizeof(self), "/proc/self/fd/%d", node->fd);
	fchmod(node->fd, mode_for(host_file));
	if (linkat(AT_FDCWD, self, host_file->folder, name, AT_SYMLINK_FOLLOW) &&
	    (errno == EEXIST || copy_to_new_file(host_file, name)))
		return -1;
	give_to_caller(host_file->folder, name);
	return 0;
}

static int create_beside(const struct host_file *host_file, char name[NAME_MAX + 1])
{
	const int length = NAME_MAX - (int)sizeof(BESIDE_SUFFIX ".1000");

	for (unsigned int try = 0; try < BESIDE_TRIES; try++) {
		snprintf(name, NAME_MAX + 1, "%.*s" BESIDE_SUFFIX "%s%.0u", length, host_file->name,
			 try ? "." : "", try);
		if (!create(host_file, name))
			return 0;
		if (errno != EEXIST)
			break;
	}
	return -1;
}

static int put_beside(const struct host_file *host_file, const char *reason)
{
	char name[NAME_MAX + 1];

	if (create_beside(host_file, name))
		return -1;
	message("%s %s; the lab's version is beside it, as %s", host_file->tree_walk->path, reason,
		name);
	return 0;
}

static int replace(const struct host_file *host_file)
{
	char name[NAME_MAX + 1];

	if (create_beside(host_file, name))
		return -1;
	return renameat(host_file->folder, name, host_file->folder, host_file->name);
}

/*
 * Writes in place, so that the file keeps its owner, links and holes. The room is reserved first,
 * so a full disk changes no byte.
 */
static int update(const struct host_file *host_file)
{
	const struct node *node = host_file->node;
	int fd = openat(host_file->folder, host_file->name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	off_t size = node->status.st_size;
	char reason[128];

	/* A program that runs, or a read-only file, can still give its name to another file. */
	if (fd < 0 && !node->source)
		return replace(host_file);
	if (fd >= 0 && !file_copy_reserve(fd, node->fd, size) && !file_copy(fd, node->fd, size)) {
		if (node->mode_set)
			fchmod(fd, mode_for(host_file));
		futimens(fd, NULL);
		return close(fd);
	}
	snprintf(reason, sizeof(reason), "cannot be written: %m");
	disk_say_if_full(host_file->folder, "");
	if (fd >= 0)
		close(fd);
	host_file->tree_walk->result = -1;
	return put_beside(host_file, reason);
}

static int bring_file(const struct host_file *host_file)
{
	if (!host_file->exists)
		return create(host_file, host_file->name);
	if (S_ISDIR(host_file->present.st_mode))
		return put_beside(host_file, "is a folder");
	if (changed_meanwhile(host_file))
		return put_beside(host_file, "was changed while the lab ran, and stays");
	if (!host_file->tree_walk->in_order)
		return put_beside(host_file, "stays, because the lab did not end in order");
	if (S_ISREG(host_file->present.st_mode) && S_ISREG(host_file->node->status.st_mode))
		return update(host_file);
	return replace(host_file);
}

static int bring_attributes(const struct host_file *host_file)
{
	const struct node *node = host_file->node;

	if (!host_file->exists || !S_ISREG(host_file->present.st_mode))
		return 0;
	if (changed_meanwhile(host_file)) {
		message("%s was changed while the lab ran, and stays; the lab only touched it",
			host_file->tree_walk->path);
		return 0;
	}
	if (node->mode_set && fchmodat(host_file->folder, host_file->name, mode_for(host_file), 0))
		return -1;
	return node->touched ? utimensat(host_file->folder, host_file->name, NULL, 0) : 0;
}

static int bring(const struct host_file *host_file)
{
	const struct node *node = host_file->node;

	/* A file that the new recording lacks would pass for a part of it. */
	if (!node)
		return host_file->exists && !changed_meanwhile(host_file) ?
			       unlinkat(host_file->folder, host_file->name, 0) :
			       0;
	if (!node->changed)
		return bring_attributes(host_file);
	if (!S_ISDIR(node->status.st_mode))
		return bring_file(host_file);
	if (host_file->exists && S_ISDIR(host_file->present.st_mode))
		return 0;
	if (mkdirat(host_file->folder, host_file->name, mode_for(host_file) | S_IRWXU))
		return -1;
	give_to_caller(host_file->folder, host_file->name);
	return 0;
}

static bool has_new_recording(struct tree_walk *tree_walk, struct node *folder)
{
	const struct node *manifest = tree_look_up(tree_walk->tree, folder, MANIFEST_FILE);

	return tree_walk->in_order && manifest && manifest->changed;
}

static bool has_news(struct tree_walk *tree_walk, struct node *folder,
		     const struct tree_entry *entry)
{
	const struct node *node = entry->node;

	if (!node)
		return entry->removed && layout_is_data(entry->name) &&
		       has_new_recording(tree_walk, folder);
	if (S_ISREG(node->status.st_mode))
		return node->changed || node->touched || node->mode_set;
	return node->changed && (S_ISDIR(node->status.st_mode) || S_ISLNK(node->status.st_mode));
}

static void deliver(struct tree_walk *tree_walk, struct node *folder, struct tree_entry *entry,
		    bool comes_back)
{
	struct host_file host_file = { .tree_walk = tree_walk,
				       .node = entry->node,
				       .name = entry->name };

	if (!comes_back) {
		if (entry->node && entry->node->changed && S_ISREG(entry->node->status.st_mode) &&
		    ++tree_walk->left_behind <= NAMED_MAX)
			message("%s was written in the lab, and does not come back",
				tree_walk->path);
		return;
	}
	if (!has_news(tree_walk, folder, entry))
		return;
	host_file.folder = open_folder(tree_walk->path);
	host_file.exists =
		!fstatat(host_file.folder, entry->name, &host_file.present, AT_SYMLINK_NOFOLLOW);
	if (host_file.folder < 0)
		errno = ENOTDIR;
	if (host_file.folder < 0 || bring(&host_file))
		give_up_on(tree_walk, host_file.folder);
	if (host_file.folder >= 0)
		close(host_file.folder);
}

int write_back(struct tree *tree, bool in_order)
{
	struct tree_walk tree_walk = { .tree = tree, .in_order = in_order, .umask = umask(0) };
	struct node *root = tree_node(tree, TREE_ROOT_ID);

	walk(&tree_walk, root, root->comes_back, copy_if_moved);
	walk(&tree_walk, root, root->comes_back, deliver);
	umask(tree_walk.umask);
	if (tree_walk.left_behind > NAMED_MAX)
		message("nor do %u more files", tree_walk.left_behind - NAMED_MAX);
	if (tree_walk.left_behind)
		message("what is written in the current folder, or in one that --with names, comes back");
	return tree_walk.result;
}
