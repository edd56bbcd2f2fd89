/* SPDX-License-Identifier: GPL-2.0-only */
/* A file that the user gave, as bytes. Nothing in it is trusted. */
#ifndef TOOLS_BOOT_IMAGE_H
#define TOOLS_BOOT_IMAGE_H

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct image {
	const char *path;
	uint8_t *bytes;
	size_t size;
	int fd; /* has these bytes, and stays open as long as they do */
	bool unpacked; /* the file at path is compressed, and fd is one in memory */
};

/* Maps a regular file that is not empty, unpacked if it is compressed. -1 after a message. */
int image_open(struct image *image, const char *path);

/* The same, but as it is: for an initrd or a module, which the guest unpacks itself. */
int image_open_verbatim(struct image *image, const char *path);

/* Harmless on a zeroed image, and after a failure to open. */
void image_close(struct image *image);

bool image_holds(const struct image *image, uint64_t offset, uint64_t size);
bool image_matches(const struct image *image, uint64_t offset, const char *bytes, size_t size);

/* The word at an offset that image_holds(). */
uint32_t image_word(const struct image *image, uint64_t offset);

/* For elf_end(). NULL unless the image starts with a whole ELF header. */
Elf *image_elf(const struct image *image);
bool image_is_elf(const struct image *image);
bool image_has_section(const struct image *image, const char *name);

#endif
