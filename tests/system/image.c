// SPDX-License-Identifier: GPL-2.0-only
#include "image.h"

#include <string.h>

#include "check.h"
#include "text.h"

struct image image_open(const char *guest)
{
	struct image image = { .path = text_format(GUEST_FOLDER "/%s.elf", guest) };
	struct text file = text_of_file(image.path);
	GElf_Phdr segment;
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	image.bytes = file.bytes;
	image.elf = elf_memory(file.bytes, file.size);
	assert_non_null(gelf_getehdr(image.elf, &header));
	image.entry = header.e_entry;
	for (int i = 0; gelf_getphdr(image.elf, i, &segment); i++) {
		assert_true(image.segment_count < IMAGE_MAX_SEGMENTS);
		if (segment.p_type == PT_LOAD)
			image.segments[image.segment_count++] = segment;
	}
	return image;
}

static GElf_Sym find_symbol(const struct image *image, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	while ((section = elf_nextscn(image->elf, section))) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
			if (!strcmp(elf_strptr(image->elf, header.sh_link, symbol.st_name), name))
				return symbol;
	}
	fail_msg("%s has no symbol %s", image->path, name);
	return (GElf_Sym){};
}

uint64_t image_symbol(const struct image *image, const char *name)
{
	return find_symbol(image, name).st_value;
}

uint64_t image_symbol_last(const struct image *image, const char *name)
{
	GElf_Sym symbol = find_symbol(image, name);

	return symbol.st_value + symbol.st_size - 1;
}
