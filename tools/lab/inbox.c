// SPDX-License-Identifier: GPL-2.0-only
#include "lab/inbox.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/message.h"
#include "lab/path.h"

static bool is_allowed(const struct inbox *inbox, const char *path)
{
	const char *name = basename(path);

	if (strstr(path, "/../") || !strcmp(name, "..") || !*name)
		return false;
	for_each_string(root, inbox->roots)
		if (path_within(path, root))
			return true;
	return false;
}

/* Opens the folder that holds a path. */
static int open_folder(const char *path)
{
	int folder = open("/", O_PATH | O_CLOEXEC);
	char copy[PATH_MAX], *rest = copy + 1;

	snprintf(copy, sizeof(copy), "%s", path);
	for (char *name = strsep(&rest, "/"); rest && folder >= 0; name = strsep(&rest, "/")) {
		int next = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		close(folder);
		folder = next;
	}
	return folder;
}

void inbox_close(struct inbox *inbox)
{
	if (!inbox->receiving)
		return;
	unlinkat(inbox->folder, inbox->draft, 0);
	close(inbox->file);
	close(inbox->folder);
	inbox->receiving = false;
}

static int refuse(struct inbox *inbox)
{
	message("cannot bring %s back from the lab: %m", inbox->path);
	inbox_close(inbox);
	return -1;
}

static int name_draft(struct inbox *inbox)
{
	if (renameat(inbox->folder, inbox->draft, inbox->folder, basename(inbox->path)))
		return refuse(inbox);
	inbox_close(inbox);
	return 0;
}

static int make_folder(struct inbox *inbox, mode_t mode)
{
	if (mkdirat(inbox->folder, basename(inbox->path), mode | S_IRWXU) && errno != EEXIST)
		return refuse(inbox);
	inbox_close(inbox);
	return 0;
}

static int begin(struct inbox *inbox, const struct frame *frame)
{
	size_t path_size = strnlen(frame->data, frame->length) + 1;
	mode_t mode = frame->value & ACCESSPERMS;

	inbox_close(inbox);
	if (path_size > PATH_MAX || !frame->length || frame->data[frame->length - 1] ||
	    (frame->type == FRAME_SYMLINK) != (path_size < frame->length))
		return fail("the lab sent a damaged path");
	if (!is_allowed(inbox, frame->data))
		return fail("the lab may not write %s", frame->data);

	memcpy(inbox->path, frame->data, path_size);
	snprintf(inbox->draft, sizeof(inbox->draft), ".ptvisor-lab.%d", getpid());
	inbox->folder = open_folder(inbox->path);
	if (inbox->folder < 0)
		return refuse(inbox);
	inbox->file = -1;
	inbox->receiving = true;

	if (frame->type == FRAME_FOLDER)
		return make_folder(inbox, mode);
	if (frame->type == FRAME_SYMLINK) {
		if (symlinkat(frame->data + path_size, inbox->folder, inbox->draft))
			return refuse(inbox);
		return name_draft(inbox);
	}
	inbox->file =
		openat(inbox->folder, inbox->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	return inbox->file < 0 ? refuse(inbox) : 0;
}

int inbox_take(struct inbox *inbox, const struct frame *frame)
{
	if (frame->type != FRAME_CONTENTS)
		return begin(inbox, frame);
	if (!inbox->receiving)
		return 0;
	if (!frame->length)
		return name_draft(inbox);

	for (size_t done = 0; done < frame->length;) {
		ssize_t written = write(inbox->file, frame->data + done, frame->length - done);

		if (written < 0)
			return refuse(inbox);
		done += written;
	}
	return 0;
}
