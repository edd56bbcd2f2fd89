// SPDX-License-Identifier: GPL-2.0-only
/* The file server's operations on what a folder holds. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lab/files/contents.h"
#include "lab/files/file_request.h"
#include "recording/layout.h"

/* A name may be missing because the host has yet to make or to show it. */
#define MISSING_NS 100000000

static ssize_t describe_entry(struct file_request *request, const struct node *node)
{
	struct fuse_entry_out *entry = &request->out->entry;

	entry->nodeid = node->id;
	entry->entry_valid = entry->attr_valid = VALID_SECONDS;
	describe_node(&entry->attr, node);
	return sizeof(*entry);
}

ssize_t serve_lookup(struct file_request *request)
{
	const struct node *node =
		tree_look_up(request->server->tree, request->node, request->names[0]);

	if (node)
		return describe_entry(request, node);
	if (errno != ENOENT)
		return -1;
	request->out->entry.entry_valid_nsec = MISSING_NS;
	return sizeof(request->out->entry);
}

static int streamed_folder(const struct file_request *request)
{
	return request->server->recording->folder.fd;
}

/* The folder may hold other files of the user's. */
static bool may_stream(const char *name)
{
	errno = EPERM;
	return layout_is_ours(name);
}

static struct tree_entry *free_entry(struct file_request *request)
{
	struct tree_entry *entry = tree_entry(request->node, request->names[0]);

	if (!entry || !entry->node)
		return entry;
	errno = EEXIST;
	return NULL;
}

static int create_contents(struct file_request *request, struct node *node)
{
	if (!node->streamed)
		return contents_own(node, 0) ? (int)cannot_keep(request, node) : 0;
	if (!may_stream(request->names[0]))
		return -1;
	node->fd = folder_create(&request->server->recording->folder, request->names[0]);
	node->own = true;
	return node->fd < 0 ? -1 : 0;
}

static struct node *make(struct file_request *request, mode_t mode)
{
	const struct node *folder = request->node;
	struct tree_entry *entry = free_entry(request);
	struct node *node;

	if (!entry)
		return NULL;
	errno = EPERM;
	node = folder->streamed && !S_ISREG(mode) ?
		       NULL :
		       tree_new_node(request->server->tree, folder, mode);
	if (!node)
		return NULL;
	if (entry->comes_back) {
		node->comes_back = true;
		node->home = folder->source;
	}
	if (S_ISREG(mode) && create_contents(request, node))
		return NULL;
	node->changed = true;
	node->status.st_uid = request->header->uid;
	node->status.st_gid = request->header->gid;
	return entry->node = node;
}

ssize_t serve_mknod(struct file_request *request)
{
	mode_t mode = request->in.mknod->mode;
	struct node *node;

	if (S_ISLNK(mode))
		return refuse(EINVAL);
	node = make(request, mode);
	if (!node)
		return -1;
	node->status.st_rdev = request->in.mknod->rdev;
	return describe_entry(request, node);
}

ssize_t serve_mkdir(struct file_request *request)
{
	const struct node *node = make(request, S_IFDIR | (request->in.mkdir->mode & ALLPERMS));

	return node ? describe_entry(request, node) : -1;
}

ssize_t serve_symlink(struct file_request *request)
{
	size_t length = strlen(request->names[1]);
	char *target = length < PATH_MAX ? strdup(request->names[1]) : NULL;
	struct node *node = target ? make(request, S_IFLNK | ACCESSPERMS) : NULL;

	if (!node) {
		free(target);
		return length < PATH_MAX ? -1 : refuse(ENAMETOOLONG);
	}
	node->target = target;
	node->status.st_size = (off_t)length;
	return describe_entry(request, node);
}

/* A recording bypasses the lab's page cache, so that the host has each write when it returns. */
ssize_t serve_create(struct file_request *request)
{
	struct node *node = make(request, S_IFREG | (request->in.create->mode & ALLPERMS));

	if (!node || contents_open(node))
		return -1;
	describe_entry(request, node);
	request->out->create.open.open_flags = node->streamed ? FOPEN_DIRECT_IO : FOPEN_KEEP_CACHE;
	return sizeof(request->out->create);
}

ssize_t serve_link(struct file_request *request)
{
	struct node *node = tree_node(request->server->tree, request->in.link->oldnodeid);
	struct tree_entry *entry = free_entry(request);

	if (!node || !entry)
		return -1;
	if (S_ISDIR(node->status.st_mode) || !node->status.st_nlink || node->streamed ||
	    request->node->streamed)
		return refuse(EPERM);
	entry->node = node;
	node->changed = true;
	node->status.st_nlink++;
	return describe_entry(request, node);
}

static bool is_empty(struct tree *tree, struct node *folder)
{
	if (tree_list(tree, folder))
		return false;
	errno = ENOTEMPTY;
	for (size_t i = 0; i < folder->count; i++)
		if (folder->entries[i]->node)
			return false;
	return true;
}

static void drop(struct tree_entry *entry)
{
	if (entry->node) {
		entry->node->status.st_nlink--;
		contents_forget(entry->node);
	}
	entry->node = NULL;
	entry->removed = true;
}

static struct tree_entry *taken_entry(struct file_request *request)
{
	struct tree_entry *entry = tree_entry(request->node, request->names[0]);

	if (!entry || entry->node)
		return entry;
	errno = ENOENT;
	return NULL;
}

ssize_t serve_remove(struct file_request *request)
{
	struct tree_entry *entry = taken_entry(request);

	if (!entry || !is_empty(request->server->tree, entry->node))
		return -1;
	if (request->node->streamed && unlinkat(streamed_folder(request), entry->name, 0))
		return -1;
	drop(entry);
	return 0;
}

/* On the host, a file of the recording can take the place only of one that the lab has made. */
static int rename_streamed(struct file_request *request, const struct tree_entry *from,
			   const struct tree_entry *to)
{
	int folder = streamed_folder(request);

	if (!may_stream(to->name))
		return -1;
	if (!to->node && folder_has(&request->server->recording->folder, to->name))
		return (int)refuse(EPERM);
	return renameat(folder, from->name, folder, to->name);
}

ssize_t serve_rename(struct file_request *request)
{
	struct tree *tree = request->server->tree;
	struct node *folder = tree_node(tree, request->in.rename->newdir);
	struct tree_entry *from = taken_entry(request), *to;

	if (!folder || !from)
		return -1;
	if (!S_ISDIR(folder->status.st_mode))
		return refuse(ENOTDIR);
	if (from->node->streamed != folder->streamed || request->node->streamed != folder->streamed)
		return refuse(EXDEV);
	to = tree_entry(folder, request->names[1]);
	if (!to || to->node == from->node)
		return to ? 0 : -1;
	if ((to->node && !is_empty(tree, to->node)) ||
	    (folder->streamed && rename_streamed(request, from, to)))
		return -1;

	drop(to);
	to->node = from->node;
	to->node->changed = true;
	from->node = NULL;
	from->removed = true;
	return 0;
}

ssize_t serve_opendir(struct file_request *request)
{
	if (tree_list(request->server->tree, request->node))
		return -1;
	return sizeof(request->out->open);
}

/* Positions 0 and 1 are the two dots. */
ssize_t serve_readdir(struct file_request *request)
{
	size_t room = MIN(request->in.read->size, sizeof(request->out->bytes)), used = 0;
	const struct node *folder = request->node;

	for (uint64_t at = request->in.read->offset; at < 2 + folder->count; at++) {
		const struct node *node = at < 2 ? folder : folder->entries[at - 2]->node;
		const char *name = at < 2 ? &".."[1 - at] : folder->entries[at - 2]->name;
		struct fuse_dirent *out = (struct fuse_dirent *)(request->out->bytes + used);
		size_t size = FUSE_DIRENT_ALIGN(FUSE_NAME_OFFSET + strlen(name));

		if (!node)
			continue;
		if (used + size > room)
			break;
		memset(out, 0, size);
		out->ino = node->id;
		out->off = at + 1;
		out->namelen = strlen(name);
		out->type = IFTODT(node->status.st_mode);
		memcpy(out->name, name, out->namelen);
		used += size;
	}
	return (ssize_t)used;
}
