// SPDX-License-Identifier: GPL-2.0-only
#include "why/image.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"

#define OPCODE_INT3 0xcc

struct image {
	struct cpu cpu;
	struct guest_ram ram;
	const struct symbols *symbols;
	uint8_t page[PAGE_BYTES]; /* the last that was asked for */
};

static bool copy_code(struct image *image, Elf_Scn *section, uint64_t address)
{
	const Elf_Data *data;
	GElf_Shdr header;
	uint64_t offset;
	bool found = false;

	if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
		return false;
	offset = address - image->symbols->offset - header.sh_addr;
	data = elf_getdata(section, NULL);
	if (!data || !data->d_buf || (offset >= data->d_size && -offset >= PAGE_BYTES))
		return false;
	for (size_t i = 0; i < PAGE_BYTES; i++) {
		if (offset + i < data->d_size) {
			image->page[i] = ((const uint8_t *)data->d_buf)[offset + i];
			found = true;
		}
	}
	return found;
}

static const uint8_t *image_page(const struct guest_ram *ram, uint64_t address)
{
	struct image *image = container_of(ram, struct image, ram);
	bool found = false;

	memset(image->page, OPCODE_INT3, PAGE_BYTES);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->symbols->elf, section));)
		found |= copy_code(image, section, address);
	return found ? image->page : NULL;
}

struct cpu *image_cpu_new(const struct symbols *symbols)
{
	struct image *image = symbols->elf ? calloc(1, sizeof(*image)) : NULL;
	bool wide;

	if (!image)
		return NULL;
	wide = gelf_getclass(symbols->elf) == ELFCLASS64;
	image->symbols = symbols;
	image->ram.page = image_page;
	image->cpu = (struct cpu){ &image->ram, .sregs = { .cs = { .l = wide, .db = !wide },
							   .ss.db = 1,
							   .efer = wide ? EFER_LMA : 0 } };
	return &image->cpu;
}

void image_cpu_free(struct cpu *cpu)
{
	if (cpu)
		free(container_of(cpu, struct image, cpu));
}
