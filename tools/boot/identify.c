// SPDX-License-Identifier: GPL-2.0-only
/* Recognises the files that people try in place of a kernel: some boot, and the rest do not. */
#include <gelf.h>
#include <string.h>

#include "boot/loader.h"
#include "common/macros.h"

#define MULTIBOOT2_HEADER_BYTES 16
#define FLOPPY_BYTES (1440 * KIB)

/* A linker that aligns segments to 2 MiB can put a Multiboot header this far into the file. */
#define MISPLACED_SEARCH_BYTES (4 * MIB)
#define FURTHER_ON "further on; put its section first, and link with -z max-page-size=4096"

struct signature {
	size_t offset;
	const char *bytes;
	const char *what; /* or NULL for a medium */
	enum medium medium;
};

/* The first match counts: an ISO or an EFI program may have a boot sector's mark too. */
static const struct signature signatures[] = {
	{ 0x8001, "CD001", .medium = MEDIUM_CD },
	{ 0, "BZh", .what = "is compressed with bzip2; unpack it first" },
	{ 0, "\x04\x22\x4d\x18", .what = "is compressed with lz4; unpack it first" },
	{ 0, "\x02\x21\x4c\x18", .what = "is compressed with lz4; unpack it first" },
	{ 0, "07070", .what = "is a cpio archive; an initramfs goes after --initrd" },
	{ 0, "QFI\xfb", .medium = MEDIUM_QCOW },
	{ 0x38, "ARM\x64", .what = "is a Linux kernel for another architecture, arm64" },
	{ 0x38, "RSC\x05", .what = "is a Linux kernel for another architecture, RISC-V" },
	{ 0, "MZ", .what = "is an EFI or Windows program" },
	{ 0, ELFMAG, .what = "is an ELF file that is damaged or cut short" },
	{ 0x1fe, "\x55\xaa", .medium = MEDIUM_DISK },
};

static const char *identify_bad_multiboot2(const struct image *image, size_t at)
{
	uint32_t sum = 0;

	for (size_t word = 0; word < MULTIBOOT2_HEADER_BYTES; word += sizeof(sum))
		sum += image_word(image, at + word);
	if (!sum)
		return at % 8 ? "has a Multiboot 2 header that is not aligned to 8 bytes" :
				"has a Multiboot 2 header " FURTHER_ON;
	return at < MULTIBOOT2_SEARCH_BYTES ?
		       "has the Multiboot 2 magic number, but with a wrong checksum" :
		       NULL;
}

static const char *identify_bad_multiboot(const struct image *image)
{
	for (size_t at = 0; at < MISPLACED_SEARCH_BYTES && image_holds(image, at, 12); at++) {
		if (image_word(image, at) == MULTIBOOT2_MAGIC &&
		    image_holds(image, at, MULTIBOOT2_HEADER_BYTES))
			return identify_bad_multiboot2(image, at);
		if (image_word(image, at) != MULTIBOOT_MAGIC)
			continue;
		if (MULTIBOOT_MAGIC + image_word(image, at + 4) + image_word(image, at + 8) == 0)
			return at % 4 ? "has a Multiboot header that is not aligned to 4 bytes" :
					"has a Multiboot header " FURTHER_ON;
		if (at < MULTIBOOT_SEARCH_BYTES)
			return "has the Multiboot magic number, but with a wrong checksum";
	}
	return NULL;
}

static const char *identify_elf(const struct image *image, const GElf_Ehdr *header)
{
	if (header->e_machine != EM_386 && header->e_machine != EM_X86_64)
		return "is an ELF file for another architecture than x86";
	if (header->e_type == ET_REL)
		return "is an object file, which must be linked first";
	if (image_has_section(image, ".interp") || image_has_section(image, ".note.ABI-tag"))
		return "is a program for an operating system, not a kernel";
	return identify_bad_multiboot(image) ?: "is an x86 ELF file with no Multiboot header";
}

static const struct signature *signature_of(const struct image *image)
{
	static const struct signature none;

	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (image_matches(image, signatures[i].offset, signatures[i].bytes,
				  strlen(signatures[i].bytes)))
			return &signatures[i];
	return &none;
}

enum medium medium_of(const struct image *image)
{
	enum medium medium = signature_of(image)->medium;

	return medium == MEDIUM_DISK && image->size == FLOPPY_BYTES ? MEDIUM_FLOPPY : medium;
}

const char *identify_image(const struct image *image)
{
	Elf *elf = image_elf(image);
	GElf_Ehdr header;
	bool is_elf = gelf_getehdr(elf, &header);

	elf_end(elf);
	if (is_elf)
		return identify_elf(image, &header);
	return signature_of(image)->what ?: identify_bad_multiboot(image);
}
