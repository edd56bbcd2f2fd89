/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes the lab's initramfs: a cpio archive that mirrors parts of this machine's files. */
#ifndef TOOLS_LAB_PAYLOAD_H
#define TOOLS_LAB_PAYLOAD_H

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "lab/strings.h"

#define LAB_PAGE_SIZE 4096
#define PAYLOAD_BYTES_MAX (512ULL << 20)
#define PAYLOAD_FILES_MAX 50000

/* Starts as zeros but for the file, whose errors are for its owner to check. */
struct payload {
	FILE *file;
	uint64_t bytes; /* as the lab's memory will hold them, in whole pages */
	unsigned int files;
	struct strings programs; /* executable files that have gone in, by this machine's paths */
	void *paths; /* a tsearch() tree of what has gone in */
};

/* Functions that return an int give -1 after a message. A path goes in only once. */

/* These three make an entry at an absolute path, whose folder must have gone in. */
int payload_add_folder(struct payload *payload, const char *path);
int payload_add_data(struct payload *payload, const char *path, const void *data, size_t size);
int payload_add_copy(struct payload *payload, const char *path, const char *source);

/*
 * Adds the folders, empty, and the symbolic links that lead to path, and gives the place where
 * they lead. Its last component need not exist.
 */
int payload_add_route(struct payload *payload, const char *path, char real[PATH_MAX]);

/* Adds the route, and the file or whole folder at its end. Links in a folder are not followed. */
int payload_add_tree(struct payload *payload, const char *path);

/* Checks quickly that a folder's contents are within the limits. The remedy ends the message. */
int payload_check_fit(const char *path, const char *remedy);

/* Ends the archive, and frees what the payload holds. */
void payload_close(struct payload *payload);

#endif
