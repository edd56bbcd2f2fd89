/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the file server share. */
#ifndef TOOLS_LAB_FILES_FILE_REQUEST_H
#define TOOLS_LAB_FILES_FILE_REQUEST_H

#include <errno.h>
#include <linux/fuse.h>
#include <sys/types.h>

#include "lab/files/file_server.h"

/* Only the lab changes what it has seen of the tree, so its kernel may remember that. */
#define VALID_SECONDS (1U << 30)

struct file_request {
	struct file_server *server;
	const struct fuse_in_header *header;
	struct node *node; /* of the type that the operation wants */

	/* The operation's structure, and then its data or as many strings as it has. */
	union {
		const char *bytes;
		const struct fuse_init_in *init;
		const struct fuse_setattr_in *setattr;
		const struct fuse_mknod_in *mknod;
		const struct fuse_mkdir_in *mkdir;
		const struct fuse_create_in *create;
		const struct fuse_link_in *link;
		const struct fuse_rename_in *rename;
		const struct fuse_read_in *read;
		const struct fuse_write_in *write;
		const struct fuse_lseek_in *lseek;
		const struct fuse_fallocate_in *fallocate;
	} in;
	const char *data;
	size_t data_size;
	const char *names[2];

	/* It starts as zeros. */
	union file_answer {
		char bytes[FRAME_DATA_MAX - sizeof(struct fuse_out_header)];
		struct fuse_init_out init;
		struct fuse_attr_out attr;
		struct fuse_entry_out entry;
		struct fuse_open_out open;
		struct fuse_write_out write;
		struct fuse_lseek_out lseek;
		struct fuse_statfs_out statfs;
		struct {
			struct fuse_entry_out entry;
			struct fuse_open_out open;
		} create;
	} * out;
};

/* Returns the size of the answer, or -1 with errno. */
typedef ssize_t file_operation(struct file_request *request);

static inline ssize_t refuse(int error)
{
	errno = error;
	return -1;
}

/* file_names.c: what folders hold. */
file_operation serve_lookup, serve_mknod, serve_mkdir, serve_symlink, serve_create, serve_link,
	serve_remove, serve_rename, serve_opendir, serve_readdir;

/* file_data.c: what files hold. */
file_operation serve_getattr, serve_setattr, serve_readlink, serve_open, serve_release, serve_read,
	serve_write, serve_lseek, serve_fallocate, serve_statfs;

void describe_node(struct fuse_attr *attr, const struct node *node);

/* For a failure of the host to keep what the lab wrote. Returns -1, with errno as it was. */
ssize_t cannot_keep(struct file_request *request, const struct node *node);

#endif
