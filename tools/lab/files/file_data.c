// SPDX-License-Identifier: GPL-2.0-only
/* The file server's operations on a file's contents and attributes. */
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/disk.h"
#include "common/message.h"
#include "lab/files/contents.h"
#include "lab/files/file_request.h"
#include "lab/files/programs.h"

#define STAT_BLOCK_BYTES 512
#define PREFERRED_BYTES 32768

ssize_t cannot_keep(struct file_request *request, const struct node *node)
{
	int error = errno;

	/*
	 * A recorder sees the error and reports it. Another program does not: its write has gone
	 * into the lab's cache already.
	 */
	if (!node->streamed && !request->server->failed)
		message("cannot keep a file of the lab's in %s: %m",
			node->home ?: contents_spare_folder());
	request->server->failed = true;
	errno = error;
	if (node->fd >= 0)
		disk_say_if_full(node->fd, "");
	return -1;
}

void describe_node(struct fuse_attr *attr, const struct node *node)
{
	const struct stat *status = &node->status;

	*attr = (struct fuse_attr){
		.ino = node->id,
		.size = status->st_size,
		.blocks = howmany((uint64_t)status->st_size, STAT_BLOCK_BYTES),
		.mode = status->st_mode,
		.nlink = status->st_nlink,
		.uid = status->st_uid,
		.gid = status->st_gid,
		.rdev = status->st_rdev,
		.blksize = PREFERRED_BYTES,
	};
	attr->atime = attr->mtime = attr->ctime = status->st_mtim.tv_sec;
	attr->atimensec = attr->mtimensec = attr->ctimensec = status->st_mtim.tv_nsec;
}

ssize_t serve_getattr(struct file_request *request)
{
	request->out->attr.attr_valid = VALID_SECONDS;
	describe_node(&request->out->attr.attr, request->node);
	return sizeof(request->out->attr);
}

static ssize_t resize(struct file_request *request, off_t size)
{
	struct node *node = request->node;

	if (!S_ISREG(node->status.st_mode) || size < 0)
		return refuse(EINVAL);
	if (contents_own(node, size))
		return cannot_keep(request, node);
	if (ftruncate(node->fd, size))
		return -1;
	node->status.st_size = size;
	return 0;
}

ssize_t serve_setattr(struct file_request *request)
{
	const struct fuse_setattr_in *set = request->in.setattr;
	struct node *node = request->node;
	struct stat *status = &node->status;

	if (set->valid & FATTR_SIZE && resize(request, (off_t)set->size))
		return -1;
	if (set->valid & FATTR_MODE) {
		status->st_mode = (status->st_mode & S_IFMT) | (set->mode & ALLPERMS);
		node->mode_set = true;
	}
	if (set->valid & FATTR_UID)
		status->st_uid = set->uid;
	if (set->valid & FATTR_GID)
		status->st_gid = set->gid;
	if (set->valid & FATTR_MTIME)
		status->st_mtim = (struct timespec){ (time_t)set->mtime, set->mtimensec };
	/*
	 * A new mtime without an atime is the kernel flushing its cache, not a touch by the
	 * command.
	 */
	node->touched |= set->valid & FATTR_MTIME && set->valid & FATTR_ATIME;
	return serve_getattr(request);
}

ssize_t serve_readlink(struct file_request *request)
{
	const char *target = request->node->target;

	if (!target)
		return refuse(EIO);
	return stpcpy(request->out->bytes, target) - request->out->bytes;
}

ssize_t serve_open(struct file_request *request)
{
	if (contents_open(request->node))
		return -1;
	programs_show_needs(request->server->tree, request->node);
	/* A recording's writes bypass the lab's page cache, so what that holds may be stale. */
	request->out->open.open_flags = request->node->streamed ? 0 : FOPEN_KEEP_CACHE;
	return sizeof(request->out->open);
}

ssize_t serve_release(struct file_request *request)
{
	contents_close(request->node);
	return 0;
}

ssize_t serve_read(struct file_request *request)
{
	const struct fuse_read_in *read = request->in.read;

	return pread(request->node->fd, request->out->bytes,
		     MIN(read->size, sizeof(request->out->bytes)), (off_t)read->offset);
}

ssize_t serve_write(struct file_request *request)
{
	struct destination *recording = request->server->recording;
	off_t offset = (off_t)request->in.write->offset;
	struct node *node = request->node;

	if (request->in.write->size != request->data_size || offset < 0)
		return refuse(EINVAL);
	if (contents_own(node, node->status.st_size))
		return cannot_keep(request, node);
	for (size_t done = 0; done < request->data_size;) {
		ssize_t written = pwrite(node->fd, request->data + done, request->data_size - done,
					 offset + (off_t)done);

		if (written < 0)
			return cannot_keep(request, node);
		done += written;
		node->status.st_size = MAX(node->status.st_size, offset + (off_t)done);
	}
	if (node->streamed && destination_publish_if_run(recording))
		return refuse(EIO);
	request->out->write.size = request->data_size;
	return sizeof(request->out->write);
}

ssize_t serve_lseek(struct file_request *request)
{
	const struct fuse_lseek_in *seek = request->in.lseek;
	off_t found = lseek(request->node->fd, (off_t)seek->offset, (int)seek->whence);

	request->out->lseek.offset = found;
	return found < 0 ? -1 : (ssize_t)sizeof(request->out->lseek);
}

ssize_t serve_fallocate(struct file_request *request)
{
	const struct fuse_fallocate_in *range = request->in.fallocate;
	struct node *node = request->node;
	struct stat status;

	if (contents_own(node, node->status.st_size))
		return cannot_keep(request, node);
	if (fallocate(node->fd, (int)range->mode, (off_t)range->offset, (off_t)range->length) ||
	    fstat(node->fd, &status))
		return -1;
	node->status.st_size = status.st_size;
	return 0;
}

ssize_t serve_statfs(struct file_request *request)
{
	struct statvfs disk;

	if (statvfs(request->node->home ?: contents_spare_folder(), &disk))
		return -1;
	request->out->statfs.st = (struct fuse_kstatfs){
		.blocks = disk.f_blocks,
		.bfree = disk.f_bfree,
		.bavail = disk.f_bavail,
		.bsize = disk.f_bsize,
		.frsize = disk.f_frsize,
		.namelen = NAME_MAX,
	};
	return sizeof(request->out->statfs);
}
