// SPDX-License-Identifier: GPL-2.0-only
#include "record/staging.h"

#include <dirent.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "common/message.h"
#include "common/temporary.h"
#include "recording/destination.h"
#include "recording/layout.h"
#include "recording/manifest.h"

#define COPY_BYTES (1U << 30)

static int copy_file(const struct folder *from, const struct folder *to, const char *name)
{
	int source = folder_read(from, name);
	struct folder_file file;
	ssize_t copied = -1;

	if (source < 0)
		return -1;
	if (!folder_file_create(&file, to, name)) {
		do
			copied = sendfile(file.fd, source, NULL, COPY_BYTES);
		while (copied > 0);
		if (copied)
			message("cannot write %s/%s: %m", to->path, name);
		copied |= folder_file_close(&file);
	}
	close(source);
	return copied ? -1 : 0;
}

static int copy_data(const struct folder *from, const struct folder *to)
{
	DIR *listing = opendir(from->path);
	const struct dirent *entry;
	int result = 0;

	if (!listing)
		return fail("cannot list %s: %m", from->path);
	while (!result && (entry = readdir(listing)))
		if (layout_is_data(entry->d_name))
			result = copy_file(from, to, entry->d_name);
	closedir(listing);
	return result;
}

/* The manifest says "complete" only while all the data is there. */
static int copy_recording(const struct folder *from, const char *path)
{
	json_t *manifest = manifest_load(from);
	json_t *unfinished = json_copy(manifest);
	struct folder to;
	int result = -1;

	json_object_set_new(unfinished, "complete", json_false());
	if (unfinished && !destination_prepare(&to, path)) {
		if (!manifest_store(&to, unfinished) && !copy_data(from, &to))
			result = manifest_store(&to, manifest);
		folder_close(&to);
	}
	json_decref(unfinished);
	json_decref(manifest);
	return result;
}

int staging_create(struct staging *staging)
{
	return temporary_folder_create(staging->path, "run");
}

int staging_deliver(const struct staging *staging, const char *folder, bool *recorded)
{
	struct folder from;
	bool made;

	if (folder_open(&from, staging->path))
		return -1;
	made = folder_has(&from, MANIFEST_FILE);
	*recorded = made && !copy_recording(&from, folder);
	folder_close(&from);
	if (made && !*recorded)
		return fail("the recording stays in %s", staging->path);
	temporary_folder_remove(staging->path);
	return 0;
}
