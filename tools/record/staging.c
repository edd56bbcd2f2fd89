// SPDX-License-Identifier: GPL-2.0-only
#include "record/staging.h"

#include "common/message.h"
#include "common/temporary.h"
#include "recording/destination.h"
#include "recording/layout.h"
#include "recording/manifest.h"

static int copy_file(const struct folder *from, const struct folder *to, const char *name)
{
	struct mapping file;
	int result = folder_map(from, name, &file) ?: folder_write(to, name, file.bytes, file.size);

	mapping_free(&file);
	return result;
}

static int copy_data(const struct folder *from, const struct folder *to)
{
	struct folder_list list;
	int result = folder_list(from, &list);

	for (int i = 0; !result && i < list.count; i++)
		if (layout_is_data(list.entries[i]->d_name))
			result = copy_file(from, to, list.entries[i]->d_name);
	folder_list_free(&list);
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
