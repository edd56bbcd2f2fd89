// SPDX-License-Identifier: GPL-2.0-only
#include "boot/image.h"

#include <gelf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/message.h"
#include "common/unpack.h"
#include "recording/folder.h"

static int map_file(struct image *image, int fd)
{
	struct stat status;
	uint8_t *bytes;

	if (fstat(fd, &status))
		return fail("cannot read %s: %m", image->path);
	if (!status.st_size)
		return fail("%s is empty", image->path);

	/* libelf may write to its copy. */
	bytes = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd,
		     0);
	if (bytes == MAP_FAILED)
		return fail("cannot read %s: %m", image->path);
	image->bytes = bytes;
	image->size = status.st_size;
	return 0;
}

/* Takes over fd, which is -1 after a message. */
static int adopt_file(struct image *image, int fd)
{
	if (fd < 0)
		return -1;
	if (map_file(image, fd)) {
		close(fd);
		return -1;
	}
	image->fd = fd;
	return 0;
}

int image_open(struct image *image, const char *path)
{
	*image = (struct image){ .path = path };
	return adopt_file(image, unpack(path_read(path), path, UNPACK_MAX_BYTES, &image->unpacked));
}

int image_open_verbatim(struct image *image, const char *path)
{
	*image = (struct image){ .path = path };
	return adopt_file(image, path_read(path));
}

void image_close(struct image *image)
{
	if (!image->bytes)
		return;
	munmap(image->bytes, image->size);
	close(image->fd);
}

bool image_holds(const struct image *image, uint64_t offset, uint64_t size)
{
	return offset <= image->size && size <= image->size - offset;
}

bool image_matches(const struct image *image, uint64_t offset, const char *bytes, size_t size)
{
	return image_holds(image, offset, size) && !memcmp(image->bytes + offset, bytes, size);
}

uint32_t image_word(const struct image *image, uint64_t offset)
{
	uint32_t word;

	memcpy(&word, image->bytes + offset, sizeof(word));
	return word;
}

Elf *image_elf(const struct image *image)
{
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_memory((char *)image->bytes, image->size);
	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

bool image_is_elf(const struct image *image)
{
	Elf *elf = image_elf(image);
	bool is_elf = elf;

	elf_end(elf);
	return is_elf;
}

static bool has_section(Elf *elf, const char *wanted)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(elf, names, header.sh_name);

		if (name && !strcmp(name, wanted))
			return true;
	}
	return false;
}

bool image_has_section(const struct image *image, const char *name)
{
	Elf *elf = image_elf(image);
	bool found = has_section(elf, name);

	elf_end(elf);
	return found;
}
