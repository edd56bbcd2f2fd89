// SPDX-License-Identifier: GPL-2.0-only
#include "recording/symbols_copy.h"

#include <unistd.h>

#include "common/message.h"
#include "recording/layout.h"
#include "recording/symbols.h"

int symbols_copy(const struct folder *folder, int source, const char *path)
{
	uint8_t buffer[64 << 10];
	struct folder_file file;
	ssize_t size;

	if (folder_file_create(&file, folder,
			       symbols_are_elf(source) ? SYMBOLS_FILE : SYMBOL_MAP_FILE))
		return -1;
	do
		size = read(source, buffer, sizeof(buffer));
	while (size > 0 && !folder_file_append(&file, buffer, size));
	if (size < 0)
		message("cannot read %s: %m", path);
	return folder_file_close(&file) || size ? -1 : 0;
}
