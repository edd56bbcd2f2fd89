// SPDX-License-Identifier: GPL-2.0-only
/* A recording's symbols, and how far from their addresses a relocated kernel runs. */
#include <limits.h>
#include <unistd.h>

#include "common/message.h"
#include "recording/layout.h"
#include "recording/manifest.h"
#include "symbols/check.h"

static uint64_t recorded_offset(const struct folder *folder)
{
	json_auto_t *manifest = manifest_is_ours(folder) ? manifest_load(folder) : NULL;
	const json_t *value = json_object_get(manifest, "symbols_offset");
	uint64_t offset;

	if (manifest_hex(value, &offset))
		return offset;
	if (value)
		message("%s has no valid \"symbols_offset\"; the symbols are not moved",
			folder->path);
	return 0;
}

void symbols_of_recording(struct symbols *symbols, const struct folder *folder)
{
	const char *name = folder_has(folder, SYMBOLS_FILE) ? SYMBOLS_FILE : SYMBOL_MAP_FILE;
	int fd = folder_has(folder, name) ? folder_read(folder, name) : -1;
	char path[PATH_MAX];

	*symbols = (struct symbols){};
	if (fd < 0)
		return;
	snprintf(path, sizeof(path), "%s/%s", folder->path, name);
	if (!symbols_load(symbols, fd, name)) {
		symbols_move(symbols, recorded_offset(folder));
		if (symbols_check_recording(symbols, path, folder))
			symbols_free(symbols);
	}
	close(fd);
}
