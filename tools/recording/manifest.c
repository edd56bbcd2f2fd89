// SPDX-License-Identifier: GPL-2.0-only
#include "recording/manifest.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/message.h"
#include "recording/layout.h"

#define MANIFEST_MAX_BYTES (4U << 20)
#define UTF8_BOM "\xef\xbb\xbf"

static json_t *parse_open_file(int fd, json_error_t *error)
{
	char *text = malloc(MANIFEST_MAX_BYTES + 1);
	ssize_t size = text ? read(fd, text, MANIFEST_MAX_BYTES + 1) : -1;
	json_t *root = NULL;

	if (size < 0) {
		snprintf(error->text, sizeof(error->text), "%m");
	} else if (size > MANIFEST_MAX_BYTES) {
		snprintf(error->text, sizeof(error->text), "it is larger than %u MiB",
			 MANIFEST_MAX_BYTES >> 20);
	} else {
		size_t bom = strlen(UTF8_BOM);

		if ((size_t)size < bom || memcmp(text, UTF8_BOM, bom) != 0)
			bom = 0;
		root = json_loadb(text + bom, size - bom, JSON_REJECT_DUPLICATES, error);
	}
	free(text);
	return root;
}

/* On failure, error->text is the reason, or empty if a message has given it. */
static json_t *parse(const struct folder *folder, json_error_t *error)
{
	int fd = folder_read(folder, MANIFEST_FILE);
	json_t *root;

	*error = (json_error_t){};
	if (fd < 0)
		return NULL;
	root = parse_open_file(fd, error);
	close(fd);
	return root;
}

static bool has_our_format(const json_t *root)
{
	const char *format = json_string_value(json_object_get(root, "format"));

	return format && !strcmp(format, MANIFEST_FORMAT);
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
	result =
		folder_file_append(&file, text, strlen(text)) || folder_file_append(&file, "\n", 1);
	return folder_file_close(&file) || result ? -1 : 0;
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
