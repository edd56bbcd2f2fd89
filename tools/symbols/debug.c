// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/debug.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "symbols/elf.h"

#define MAX_BUILD_ID_BYTES 64

/* What the program says of its debug file. */
struct wanted {
	const void *id;
	ssize_t id_size; /* positive if it has a build id */
	const char *link; /* or NULL */
	GElf_Word checksum;
};

static bool is_wanted(const struct wanted *wanted, Elf *elf)
{
	const uint8_t *bytes;
	GElf_Shdr header;
	const void *id;
	size_t size;

	if (!section_of_type(elf, SHT_SYMTAB, &header))
		return false;
	if (wanted->id_size > 0)
		return dwelf_elf_gnu_build_id(elf, &id) == wanted->id_size &&
		       !memcmp(id, wanted->id, wanted->id_size);
	bytes = (const uint8_t *)elf_rawfile(elf, &size);
	return bytes && crc32_z(0, bytes, size) == wanted->checksum;
}

static int __attribute__((format(printf, 2, 3)))
try_path(const struct wanted *wanted, const char *format, ...)
{
	char path[PATH_MAX];
	struct stat status;
	va_list args;
	bool found;
	Elf *elf;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return -1;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	elf = elf_of_file(fd);
	found = elf && is_wanted(wanted, elf);
	elf_end(elf);
	if (found)
		return fd;
	close(fd);
	return -1;
}

static int find_by_id(const struct wanted *wanted, const char *debug_folder)
{
	char digits[2 * MAX_BUILD_ID_BYTES + 1];
	const uint8_t *id = wanted->id;

	if (wanted->id_size <= 0 || wanted->id_size > MAX_BUILD_ID_BYTES)
		return -1;
	for (ssize_t i = 0; i < wanted->id_size; i++)
		sprintf(digits + 2 * i, "%02x", id[i]);
	return try_path(wanted, "%s/.build-id/%.2s/%s.debug", debug_folder, digits, digits + 2);
}

static int find_by_link(const struct wanted *wanted, const char *path, const char *debug_folder)
{
	char real[PATH_MAX];
	const char *folder;
	int fd;

	/* A link is a file's name. With a path, a program could put any file into a recording. */
	if (!wanted->link || strchr(wanted->link, '/') || !realpath(path, real))
		return -1;
	folder = dirname(real);
	fd = try_path(wanted, "%s/%s", folder, wanted->link);
	if (fd < 0)
		fd = try_path(wanted, "%s/.debug/%s", folder, wanted->link);
	if (fd < 0)
		fd = try_path(wanted, "%s%s/%s", debug_folder, folder, wanted->link);
	return fd;
}

int symbols_find_debug_file(Elf *program, const char *path, const char *debug_folder)
{
	struct wanted wanted = {};
	int fd;

	wanted.id_size = dwelf_elf_gnu_build_id(program, &wanted.id);
	wanted.link = dwelf_elf_gnu_debuglink(program, &wanted.checksum);
	fd = find_by_id(&wanted, debug_folder);
	return fd >= 0 ? fd : find_by_link(&wanted, path, debug_folder);
}
