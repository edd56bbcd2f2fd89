// SPDX-License-Identifier: GPL-2.0-only
#include "lab/files/file_server.h"

#include <stddef.h>
#include <string.h>

#include "common/macros.h"
#include "lab/files/file_request.h"

#define PAGE_SIZE 4096
#define READAHEAD_BYTES (2 * FILE_SERVER_PAGES * PAGE_SIZE)

/* The lab's kernel gathers small writes in its cache, for each trip to the host is slow. */
static ssize_t serve_init(struct file_request *request)
{
	request->out->init = (struct fuse_init_out){
		.major = FUSE_KERNEL_VERSION,
		.minor = 31,
		.max_readahead = READAHEAD_BYTES,
		.flags = FUSE_ASYNC_READ | FUSE_BIG_WRITES | FUSE_WRITEBACK_CACHE | FUSE_MAX_PAGES |
			 FUSE_CACHE_SYMLINKS,
		.max_write = FILE_SERVER_PAGES * PAGE_SIZE,
		.max_pages = FILE_SERVER_PAGES,
	};
	return sizeof(request->out->init);
}

static ssize_t serve_nothing(struct file_request *request)
{
	(void)request;
	return 0;
}

/* The kernel does without the others, or does their work by itself. */
static const struct operation {
	file_operation *serve;
	mode_t type; /* of its node; 0 for any */
	size_t size; /* of its structure */
	unsigned int names;
} operations[] = {
	[FUSE_INIT] = { serve_init, 0, 0, 0 },
	[FUSE_STATFS] = { serve_statfs, 0, 0, 0 },
	[FUSE_GETATTR] = { serve_getattr, 0, 0, 0 },
	[FUSE_SETATTR] = { serve_setattr, 0, sizeof(struct fuse_setattr_in), 0 },
	[FUSE_READLINK] = { serve_readlink, S_IFLNK, 0, 0 },
	[FUSE_OPEN] = { serve_open, S_IFREG, 0, 0 },
	[FUSE_RELEASE] = { serve_release, S_IFREG, 0, 0 },
	[FUSE_READ] = { serve_read, S_IFREG, sizeof(struct fuse_read_in), 0 },
	[FUSE_WRITE] = { serve_write, S_IFREG, sizeof(struct fuse_write_in), 0 },
	[FUSE_LSEEK] = { serve_lseek, S_IFREG, sizeof(struct fuse_lseek_in), 0 },
	[FUSE_FALLOCATE] = { serve_fallocate, S_IFREG, sizeof(struct fuse_fallocate_in), 0 },
	[FUSE_LOOKUP] = { serve_lookup, S_IFDIR, 0, 1 },
	[FUSE_MKNOD] = { serve_mknod, S_IFDIR, sizeof(struct fuse_mknod_in), 1 },
	[FUSE_MKDIR] = { serve_mkdir, S_IFDIR, sizeof(struct fuse_mkdir_in), 1 },
	[FUSE_SYMLINK] = { serve_symlink, S_IFDIR, 0, 2 },
	[FUSE_CREATE] = { serve_create, S_IFDIR, sizeof(struct fuse_create_in), 1 },
	[FUSE_LINK] = { serve_link, S_IFDIR, sizeof(struct fuse_link_in), 1 },
	[FUSE_UNLINK] = { serve_remove, S_IFDIR, 0, 1 },
	[FUSE_RMDIR] = { serve_remove, S_IFDIR, 0, 1 },
	[FUSE_RENAME] = { serve_rename, S_IFDIR, sizeof(struct fuse_rename_in), 2 },
	[FUSE_OPENDIR] = { serve_opendir, S_IFDIR, 0, 0 },
	[FUSE_READDIR] = { serve_readdir, S_IFDIR, sizeof(struct fuse_read_in), 0 },
	[FUSE_RELEASEDIR] = { serve_nothing, S_IFDIR, 0, 0 },
};

static bool take_names(struct file_request *request, unsigned int count)
{
	const char *at = request->data, *end = at + request->data_size;

	for (unsigned int i = 0; i < count; i++) {
		request->names[i] = at;
		at = memchr(at, '\0', end - at);
		if (!at++)
			return false;
	}
	return true;
}

static ssize_t serve(struct file_request *request, size_t size)
{
	const struct fuse_in_header *header = request->header;
	const struct operation *operation;

	if (header->opcode >= ARRAY_SIZE(operations) || !operations[header->opcode].serve)
		return refuse(ENOSYS);
	operation = &operations[header->opcode];
	if (size < sizeof(*header) + operation->size)
		return refuse(EINVAL);
	request->in.bytes = (const char *)(header + 1);
	request->data = request->in.bytes + operation->size;
	request->data_size = size - sizeof(*header) - operation->size;
	if (!take_names(request, operation->names))
		return refuse(EINVAL);

	request->node = tree_node(request->server->tree,
				  header->opcode == FUSE_INIT ? FUSE_ROOT_ID : header->nodeid);
	if (!request->node)
		return -1;
	if (operation->type && (request->node->status.st_mode & S_IFMT) != operation->type)
		return refuse(EINVAL);
	return operation->serve(request);
}

void file_server_answer(struct file_server *server, const struct frame *request,
			struct frame *answer)
{
	struct fuse_out_header *header = (struct fuse_out_header *)answer->data;
	struct file_request taken = {
		.server = server,
		.header = (const struct fuse_in_header *)request->data,
		.out = (union file_answer *)(header + 1),
	};
	ssize_t size;

	memset(taken.out, 0, SECTOR_SIZE);
	size = serve(&taken, request->length);
	*header = (struct fuse_out_header){
		.len = sizeof(*header) + (size < 0 ? 0 : size),
		.error = size < 0 ? -errno : 0,
		.unique = taken.header->unique,
	};
	answer->type = FRAME_FUSE;
	answer->length = header->len;
}
