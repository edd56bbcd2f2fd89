// SPDX-License-Identifier: GPL-2.0-only
#include "boot/segments.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "boot/loader.h"
#include "common/message.h"

/* As many as fit where the Multiboot header must be, and more than any linker makes. */
#define MAX_SEGMENTS 256

static int load_segment(struct guest_memory *memory, const struct image *image,
			const GElf_Phdr *segment, struct loaded_kernel *kernel)
{
	if (segment->p_filesz > segment->p_memsz)
		return fail("%s is damaged: a segment is larger in the file than in memory",
			    image->path);
	if (segment->p_filesz && !image_holds(image, segment->p_offset, segment->p_filesz))
		return fail("%s is cut short: a segment runs past the end of the file",
			    image->path);
	if (check_placement(memory, image, segment->p_paddr, segment->p_memsz))
		return -1;
	if (segment->p_filesz)
		memcpy(memory->bytes + segment->p_paddr, image->bytes + segment->p_offset,
		       segment->p_filesz);
	kernel->end = MAX(kernel->end, segment->p_paddr + segment->p_memsz);
	return 0;
}

int load_by_addresses(struct guest_memory *memory, const struct image *image,
		      uint32_t header_offset, const struct load_addresses *addresses,
		      struct loaded_kernel *kernel)
{
	const struct load_addresses header = *addresses;
	GElf_Phdr segment;

	if (header.load_addr > header.header_addr ||
	    header.header_addr - header.load_addr > header_offset)
		return fail(
			"%s: the Multiboot header's load_addr %#x and header_addr %#x do not agree with its file offset %#x",
			image->path, header.load_addr, header.header_addr, header_offset);
	if (header.load_end_addr && header.load_end_addr < header.load_addr)
		return fail("%s: the Multiboot header's load_end_addr is below its load_addr",
			    image->path);
	segment.p_paddr = header.load_addr;
	segment.p_offset = header_offset - (header.header_addr - header.load_addr);
	segment.p_filesz = header.load_end_addr ? header.load_end_addr - header.load_addr :
						  image->size - segment.p_offset;

	if (header.bss_end_addr && header.bss_end_addr < segment.p_paddr + segment.p_filesz)
		return fail("%s: the Multiboot header's bss_end_addr is below the end of the data",
			    image->path);
	segment.p_memsz =
		header.bss_end_addr ? header.bss_end_addr - header.load_addr : segment.p_filesz;

	if (header.entry_addr - segment.p_paddr >= segment.p_filesz)
		return fail("%s: the Multiboot header's entry_addr %#x is outside what it loads",
			    image->path, header.entry_addr);
	*kernel = (struct loaded_kernel){ .entry = header.entry_addr };
	return load_segment(memory, image, &segment, kernel);
}

/* Paging is off, so a virtual entry point is translated. Some kernels give a physical one. */
static int find_entry(const struct image *image, const GElf_Phdr *segments, size_t count,
		      uint64_t address, uint32_t *eip)
{
	for (size_t i = 0; i < count; i++) {
		if (address - segments[i].p_vaddr < segments[i].p_memsz) {
			*eip = address - segments[i].p_vaddr + segments[i].p_paddr;
			return 0;
		}
	}
	for (size_t i = 0; i < count; i++) {
		if (address - segments[i].p_paddr < segments[i].p_memsz) {
			*eip = address;
			return 0;
		}
	}
	return fail("%s: the entry point %#" PRIx64 " is in no loaded segment", image->path,
		    address);
}

static int load_elf(struct guest_memory *memory, const struct image *image, Elf *elf,
		    uint64_t entry, struct loaded_kernel *kernel)
{
	GElf_Phdr segments[MAX_SEGMENTS];
	GElf_Ehdr header;
	size_t count = 0;

	if (!gelf_getehdr(elf, &header))
		return fail(
			"%s has a Multiboot header, but is not ELF, and the header gives no load addresses",
			image->path);
	if (header.e_machine != EM_386 && header.e_machine != EM_X86_64)
		return fail("%s is an ELF file for another architecture than x86", image->path);
	if (!header.e_phnum)
		return fail("%s has no program headers; an object file must be linked first",
			    image->path);
	if (header.e_phnum > MAX_SEGMENTS)
		return fail("%s has more than %d program headers", image->path, MAX_SEGMENTS);

	for (int i = 0; i < header.e_phnum; i++) {
		GElf_Phdr *segment = &segments[count];

		if (!gelf_getphdr(elf, i, segment))
			return fail("%s is damaged: cannot read its program headers: %s",
				    image->path, elf_errmsg(-1));
		if (segment->p_type != PT_LOAD || !segment->p_memsz)
			continue;
		if (load_segment(memory, image, segment, kernel))
			return -1;
		count++;
	}
	return find_entry(image, segments, count, entry ?: header.e_entry, &kernel->entry);
}

int load_by_elf(struct guest_memory *memory, const struct image *image, uint64_t entry,
		struct loaded_kernel *kernel)
{
	Elf *elf = image_elf(image);
	int result;

	*kernel = (struct loaded_kernel){};
	result = load_elf(memory, image, elf, entry, kernel);
	elf_end(elf);
	return result;
}
