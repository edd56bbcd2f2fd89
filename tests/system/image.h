/* SPDX-License-Identifier: GPL-2.0-only */
/* A test guest's ELF file. Guests are named as in "events-64". */
#ifndef SYSTEM_IMAGE_H
#define SYSTEM_IMAGE_H

#include <gelf.h>
#include <stdint.h>

/* From a group's folder, where the tests run. */
#define GUEST_FOLDER "../../guests"

#define IMAGE_MAX_SEGMENTS 8

struct image {
	const char *path;
	const char *bytes;
	Elf *elf;
	uint64_t entry;
	GElf_Phdr segments[IMAGE_MAX_SEGMENTS]; /* the loadable ones */
	size_t segment_count;
};

struct image image_open(const char *guest);

uint64_t image_symbol(const struct image *image, const char *name);

/* The address of a function's last byte. */
uint64_t image_symbol_last(const struct image *image, const char *name);

#endif
