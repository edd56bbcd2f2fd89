// SPDX-License-Identifier: GPL-2.0-only
/* The Multiboot Specification, version 0.6.96. */
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/message.h"
#include "runner/loader.h"

#define BOOTED_MAGIC 0x2badb002U
#define CODE_SELECTOR 0x08

#define HEADER_MIN_BYTES 12
/* Bits 0 to 2 ask for aligned modules, a memory map, and a video mode if there is one. */
#define HEADER_UNKNOWN_DEMANDS 0xfff8U
#define HEADER_HAS_ADDRESSES (1U << 16)

#define INFO_MEMORY (1U << 0)
#define INFO_COMMAND_LINE (1U << 2)
#define INFO_MEMORY_MAP (1U << 6)
#define INFO_LOADER_NAME (1U << 9)

/* As many as fit where the Multiboot header must be, and more than any linker makes. */
#define MAX_SEGMENTS 256

struct multiboot_header {
	uint32_t magic;
	uint32_t flags;
	uint32_t checksum;
	uint32_t header_addr;
	uint32_t load_addr;
	uint32_t load_end_addr;
	uint32_t bss_end_addr;
	uint32_t entry_addr;
};

struct multiboot_region {
	uint32_t size; /* of the rest */
	uint64_t base_addr;
	uint64_t length;
	uint32_t type;
} __attribute__((packed));

struct multiboot_info {
	uint32_t flags;
	uint32_t mem_lower;
	uint32_t mem_upper;
	uint32_t boot_device;
	uint32_t cmdline;
	uint32_t modules_and_symbols[6];
	uint32_t mmap_length;
	uint32_t mmap_addr;
	uint32_t drives_and_config[3];
	uint32_t boot_loader_name;
	uint32_t apm_and_video[13];

	/* What the fields above point to. */
	struct multiboot_region regions[MEMORY_MAX_REGIONS];
	char name[sizeof("ptvisor")];
};

/* The header's offset, or -1. */
static int find_header(const struct image *image)
{
	for (int at = 0; at + HEADER_MIN_BYTES <= MULTIBOOT_SEARCH_BYTES &&
			 image_holds(image, at, HEADER_MIN_BYTES);
	     at += 4)
		if (image_word(image, at) == MULTIBOOT_MAGIC &&
		    MULTIBOOT_MAGIC + image_word(image, at + 4) + image_word(image, at + 8) == 0)
			return at;
	return -1;
}

bool is_multiboot(const struct image *image)
{
	return find_header(image) >= 0;
}

static int load_segment(struct guest_memory *memory, const struct image *image,
			const GElf_Phdr *segment)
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
	return 0;
}

static int load_by_addresses(struct guest_memory *memory, const struct image *image,
			     uint32_t header_offset, uint32_t *eip)
{
	struct multiboot_header header;
	GElf_Phdr segment;

	if (!image_holds(image, header_offset, sizeof(header)))
		return fail("%s is cut short inside its Multiboot header", image->path);
	memcpy(&header, image->bytes + header_offset, sizeof(header));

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
	*eip = header.entry_addr;
	return load_segment(memory, image, &segment);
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

static int load_elf(struct guest_memory *memory, const struct image *image, Elf *elf, uint32_t *eip)
{
	GElf_Phdr segments[MAX_SEGMENTS];
	GElf_Ehdr header;
	size_t count = 0;

	if (!gelf_getehdr(elf, &header))
		return fail(
			"%s has a Multiboot header, but is not ELF, and the header's flag 16 for load addresses is clear",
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
		if (load_segment(memory, image, segment))
			return -1;
		count++;
	}
	return find_entry(image, segments, count, header.e_entry, eip);
}

static int load_by_elf(struct guest_memory *memory, const struct image *image, uint32_t *eip)
{
	Elf *elf = image_elf(image);
	int result = load_elf(memory, image, elf, eip);

	elf_end(elf);
	return result;
}

/* Kernels expect their own name as the first word. */
static int write_command_line(struct guest_memory *memory, const struct boot_request *request)
{
	int length = snprintf((char *)memory->bytes + BOOT_COMMAND_LINE, COMMAND_LINE_MAX + 1,
			      "%s%s%s", basename(request->kernel.path), request->append ? " " : "",
			      request->append ?: "");

	if (length > COMMAND_LINE_MAX)
		return fail("--append is too long: the command line holds %d bytes",
			    COMMAND_LINE_MAX);
	return 0;
}

static void write_info(struct guest_memory *memory)
{
	struct memory_region regions[MEMORY_MAX_REGIONS];
	unsigned int count = memory_map(memory, regions);
	struct multiboot_info info = {
		.flags = INFO_MEMORY | INFO_COMMAND_LINE | INFO_MEMORY_MAP | INFO_LOADER_NAME,
		.mem_lower = BASE_MEMORY_END / KIB,
		.mem_upper = (memory_low_end(memory) - EXTENDED_MEMORY_BASE) / KIB,
		.cmdline = BOOT_COMMAND_LINE,
		.mmap_length = count * sizeof(struct multiboot_region),
		.mmap_addr = BOOT_INFO + offsetof(struct multiboot_info, regions),
		.boot_loader_name = BOOT_INFO + offsetof(struct multiboot_info, name),
		.name = "ptvisor",
	};

	for (unsigned int i = 0; i < count; i++)
		info.regions[i] = (struct multiboot_region){
			.size = sizeof(struct multiboot_region) - sizeof(uint32_t),
			.base_addr = regions[i].start,
			.length = regions[i].size,
			.type = regions[i].type,
		};
	memcpy(memory->bytes + BOOT_INFO, &info, sizeof(info));
}

int load_multiboot(struct guest_memory *memory, const struct boot_request *request,
		   struct boot_entry *entry)
{
	const struct image *image = &request->kernel;
	uint32_t offset = find_header(image);
	uint32_t flags = image_word(image, offset + offsetof(struct multiboot_header, flags));

	if (request->initrd.size)
		return fail("--initrd is for a Linux bzImage, and %s is a Multiboot kernel",
			    image->path);
	if (flags & HEADER_UNKNOWN_DEMANDS)
		return fail("%s: the Multiboot header demands unknown features (flags %#x)",
			    image->path, flags & HEADER_UNKNOWN_DEMANDS);
	if (flags & HEADER_HAS_ADDRESSES ? load_by_addresses(memory, image, offset, &entry->eip) :
					   load_by_elf(memory, image, &entry->eip))
		return -1;
	write_info(memory);
	entry->eax = BOOTED_MAGIC;
	entry->ebx = BOOT_INFO;
	entry->code_selector = CODE_SELECTOR;
	return write_command_line(memory, request);
}
