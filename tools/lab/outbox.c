// SPDX-License-Identifier: GPL-2.0-only
#include "lab/outbox.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/message.h"

static int compare_versions(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Notes this version of a file. Returns 1 if it was not known. */
static int note(struct outbox *outbox, const FTSENT *entry)
{
	const struct stat *status = entry->fts_statp;
	char *version, **node;

	if (asprintf(&version, "%lx %lx.%lx %lx %s", status->st_ino, status->st_ctim.tv_sec,
		     status->st_ctim.tv_nsec, status->st_size, entry->fts_path) < 0)
		return fail("out of memory");
	node = tsearch(version, &outbox->known, compare_versions);
	if (node && *node == version)
		return 1;
	free(version);
	return node ? 0 : fail("out of memory");
}

static int send_contents(struct outbox *outbox, const char *path, struct frame *frame)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got;
	int result;

	if (fd < 0)
		return fail("cannot open %s in the lab: %m", path);
	frame->type = FRAME_CONTENTS;
	do {
		got = read(fd, frame->data, FRAME_DATA_MAX);
		frame->length = got;
		result =
			got < 0 ? fail("cannot read %s in the lab: %m", path) : outbox->send(frame);
	} while (!result && got);
	close(fd);
	return result;
}

static int send_entry(struct outbox *outbox, const FTSENT *entry)
{
	static struct frame frame;
	ssize_t length;

	frame.value = entry->fts_statp->st_mode & ACCESSPERMS;
	frame.length = entry->fts_pathlen + 1;
	memcpy(frame.data, entry->fts_path, frame.length);

	switch (entry->fts_info) {
	case FTS_D:
		frame.type = FRAME_FOLDER;
		return strcmp(frame.data, "/") ? outbox->send(&frame) : 0;
	case FTS_F:
		frame.type = FRAME_FILE;
		return outbox->send(&frame) ?: send_contents(outbox, entry->fts_path, &frame);
	case FTS_SL:
		length = readlink(entry->fts_path, frame.data + frame.length, PATH_MAX);
		if (length < 0)
			return fail("cannot read the link %s in the lab: %m", entry->fts_path);
		frame.type = FRAME_SYMLINK;
		frame.length += length;
		frame.data[frame.length++] = '\0';
		return outbox->send(&frame);
	default: /* a socket, a pipe or a device */
		return 0;
	}
}

static int visit(struct outbox *outbox, const FTSENT *entry, bool sending)
{
	int fresh;

	if (entry->fts_info == FTS_DP || entry->fts_errno == ENOENT)
		return 0;
	if (entry->fts_errno)
		return fail("cannot read %s in the lab: %s", entry->fts_path,
			    strerror(entry->fts_errno));
	fresh = note(outbox, entry);
	if (fresh <= 0)
		return fresh;
	return sending ? send_entry(outbox, entry) : 0;
}

/* A file that fails does not hold back the others. */
static int walk(struct outbox *outbox, bool sending)
{
	int result = 0;

	for_each_string(root, outbox->roots) {
		FTS *tree = fts_open((char *[]){ root, NULL },
				     FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
		const FTSENT *entry;

		if (!tree)
			return fail("cannot read %s in the lab: %m", root);
		while ((entry = fts_read(tree)))
			result |= visit(outbox, entry, sending);
		fts_close(tree);
	}
	return result;
}

int outbox_survey(struct outbox *outbox)
{
	return walk(outbox, false);
}

int outbox_send(struct outbox *outbox)
{
	return walk(outbox, true);
}

void outbox_close(struct outbox *outbox)
{
	tdestroy(outbox->known, free);
}
