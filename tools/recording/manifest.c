// SPDX-License-Identifier: GPL-2.0-only
#include "recording/manifest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/address.h"
#include "common/json_text.h"
#include "common/macros.h"
#include "common/message.h"
#include "recording/layout.h"

#define MANIFEST_MAX_BYTES (4 * MIB)

/* On failure, error->text is the reason, or empty if a message has given it. */
static json_t *parse(const struct folder *folder, json_error_t *error)
{
	struct mapping file;
	json_t *root = NULL;

	*error = (json_error_t){};
	if (folder_map(folder, MANIFEST_FILE, &file))
		return NULL;
	if (file.size > MANIFEST_MAX_BYTES) {
		snprintf(error->text, sizeof(error->text), "it is larger than %llu MiB",
			 MANIFEST_MAX_BYTES / MIB);
	} else {
		const char *text = (const char *)file.bytes ?: "";
		size_t bom = strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM);

		root = json_loadb(text + bom, file.size - bom, JSON_REJECT_DUPLICATES, error);
	}
	mapping_free(&file);
	return root;
}

static bool has_our_format(const json_t *root)
{
	return json_member_is(root, "format", MANIFEST_FORMAT);
}

bool manifest_is_ours(const struct folder *folder)
{
	json_error_t error;
	json_auto_t *root = folder_has(folder, MANIFEST_FILE) ? parse(folder, &error) : NULL;

	return has_our_format(root);
}

static int check_version(const struct folder *folder, const json_t *root)
{
	json_int_t version = json_integer_value(json_object_get(root, "version"));

	if (!has_our_format(root))
		return fail("%s is not a recording: its " MANIFEST_FILE " is another program's",
			    folder->path);
	if (version < 1)
		return fail("%s/" MANIFEST_FILE " has no valid \"version\"", folder->path);
	if (version > MANIFEST_VERSION)
		return fail("%s has format version %lld, and this ptvisor reads up to version %d",
			    folder->path, version, MANIFEST_VERSION);
	return 0;
}

json_t *manifest_load(const struct folder *folder)
{
	json_auto_t *root = NULL;
	json_error_t error;

	if (!folder_has(folder, MANIFEST_FILE)) {
		message("%s is not a recording: it has no " MANIFEST_FILE, folder->path);
		return NULL;
	}
	root = parse(folder, &error);
	if (root)
		return check_version(folder, root) ? NULL : json_incref(root);
	if (error.line > 0)
		message("%s/" MANIFEST_FILE ":%d: %s", folder->path, error.line, error.text);
	else if (error.text[0])
		message("cannot read %s/" MANIFEST_FILE ": %s", folder->path, error.text);
	return NULL;
}

static int write_draft(const struct folder *folder, const char *text)
{
	struct folder_file file;
	int result;

	if (folder_file_create(&file, folder, MANIFEST_DRAFT_FILE))
		return -1;
	result = folder_file_append(&file, text, strlen(text));
	result = result ?: folder_file_append(&file, "\n", 1);
	return folder_file_close(&file) ?: result;
}

int manifest_store(const struct folder *folder, const json_t *manifest)
{
	char *text = json_dumps(manifest, JSON_INDENT(2));
	int result;

	if (!text)
		return fail("out of memory");
	unlinkat(folder->fd, MANIFEST_DRAFT_FILE, 0);
	result = write_draft(folder, text);
	free(text);
	if (!result && renameat(folder->fd, MANIFEST_DRAFT_FILE, folder->fd, MANIFEST_FILE))
		result = fail("cannot replace %s/" MANIFEST_FILE ": %m", folder->path);
	if (result)
		unlinkat(folder->fd, MANIFEST_DRAFT_FILE, 0);
	return result;
}

bool manifest_hex(const json_t *string, uint64_t *value)
{
	return json_is_string(string) && text_is_address(json_string_value(string), value);
}

json_t *manifest_new_hex(uint64_t value)
{
	return json_sprintf("0x%" PRIx64, value);
}

json_t *manifest_append(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return NULL;
}
