// SPDX-License-Identifier: GPL-2.0-only
#include "lab/files/contents.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/disk.h"
#include "lab/files/file_copy.h"

const char *contents_spare_folder(void)
{
	return getenv("TMPDIR") ?: "/var/tmp";
}

static int open_source(struct node *node)
{
	struct stat status;

	if (node->fd >= 0)
		return 0;
	errno = ESTALE;
	if (node->source && !node->own)
		node->fd = open(node->source, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (node->fd < 0)
		return -1;
	if (!fstat(node->fd, &status) && S_ISREG(status.st_mode) &&
	    (node->changed || node->touched || node->mode_set || !tree_is_stale(node, &status))) {
		node->status.st_size = status.st_size;
		return 0;
	}
	close(node->fd);
	node->fd = -1;
	errno = ESTALE;
	return -1;
}

int contents_open(struct node *node)
{
	if (open_source(node))
		return -1;
	node->opens++;
	return 0;
}

void contents_forget(struct node *node)
{
	if (node->fd < 0 || node->opens || (node->status.st_nlink && (node->own || node->pinned)))
		return;
	close(node->fd);
	node->fd = -1;
}

void contents_close(struct node *node)
{
	node->opens -= node->opens > 0;
	contents_forget(node);
}

static int make_copy(const struct node *node)
{
	const int flags = O_TMPFILE | O_RDWR | O_CLOEXEC;
	int fd = node->home ? open(node->home, flags, 0600) : -1;

	if (fd >= 0 || (node->home && disk_say_if_full(AT_FDCWD, node->home)))
		return fd;
	fd = open(contents_spare_folder(), flags, 0600);
	if (fd < 0)
		disk_say_if_full(AT_FDCWD, contents_spare_folder());
	return fd;
}

int contents_own(struct node *node, off_t size)
{
	int copy, error;

	if (node->own)
		return 0;
	size = MIN(size, node->status.st_size);
	if (size && open_source(node))
		return -1;
	copy = make_copy(node);
	if (copy < 0)
		return -1;
	if (size && file_copy(copy, node->fd, size)) {
		disk_say_if_full(copy, "");
		error = errno;
		close(copy);
		errno = error;
		return -1;
	}
	if (node->fd >= 0)
		close(node->fd);
	node->fd = copy;
	node->own = node->changed = true;
	return 0;
}
