// SPDX-License-Identifier: GPL-2.0-only
/* Recognises the files that people try in place of a kernel that can be loaded. */
#include <gelf.h>
#include <string.h>

#include "runner/loader.h"

#define MULTIBOOT2_MAGIC 0xe85250d6U
#define MULTIBOOT2_SEARCH_BYTES 32768
#define MULTIBOOT2_HEADER_BYTES 16

/* Linkers that align segments to 2 MiB put a header this far into the file. */
#define MISPLACED_SEARCH_BYTES (4 * MIB)

struct signature {
	size_t offset;
	const char *bytes;
	const char *what;
};

/* The first match counts: an ISO or an EFI program may have a boot sector's mark too. */
static const struct signature signatures[] = {
	{ 0x8001, "CD001", "is an ISO image; give the kernel that is inside it" },
	{ 0, "\x1f\x8b", "is compressed with gzip; unpack it first" },
	{ 0, "\3757zXZ", "is compressed with xz; unpack it first" },
	{ 0, "\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it first" },
	{ 0, "07070", "is a cpio archive; an initramfs goes after --initrd" },
	{ 0, "QFI\xfb", "is a qcow disk image; give the kernel that is inside it" },
	{ 0x38, "ARM\x64", "is a Linux kernel for another architecture, arm64" },
	{ 0x38, "RSC\x05", "is a Linux kernel for another architecture, RISC-V" },
	{ 0, "MZ", "is an EFI or Windows program" },
	{ 0x1fe, "\x55\xaa", "is a boot sector or a disk image, which needs a BIOS" },
	{ 0, ELFMAG, "is an ELF file that is damaged or cut short" },
};

static bool has_multiboot2_header(const struct image *image)
{
	for (size_t at = 0;
	     at < MULTIBOOT2_SEARCH_BYTES && image_holds(image, at, MULTIBOOT2_HEADER_BYTES);
	     at += 8)
		if (image_word(image, at) == MULTIBOOT2_MAGIC)
			return true;
	return false;
}

static const char *identify_bad_multiboot(const struct image *image)
{
	for (size_t at = 0; at < MISPLACED_SEARCH_BYTES && image_holds(image, at, 12); at++) {
		if (image_word(image, at) != MULTIBOOT_MAGIC)
			continue;
		if (MULTIBOOT_MAGIC + image_word(image, at + 4) + image_word(image, at + 8) == 0)
			return at % 4 ?
				       "has a Multiboot header that is not aligned to 4 bytes" :
				       "has a Multiboot header further on; put its section first, and link with -z max-page-size=4096";
		if (at < MULTIBOOT_SEARCH_BYTES)
			return "has the Multiboot magic number, but with a wrong checksum";
	}
	return NULL;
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

static const char *identify_elf(const struct image *image, Elf *elf, const GElf_Ehdr *header)
{
	if (header->e_machine != EM_386 && header->e_machine != EM_X86_64)
		return "is an ELF file for another architecture than x86";
	if (header->e_type == ET_REL)
		return "is an object file, which must be linked first";
	if (has_section(elf, "__param") && has_section(elf, ".init.text"))
		return "is a vmlinux; give the bzImage, and this file after --symbols";
	if (has_section(elf, ".interp") || has_section(elf, ".note.ABI-tag"))
		return "is a program for an operating system, not a kernel";
	return identify_bad_multiboot(image) ?: "is an x86 ELF file with no Multiboot header";
}

static const char *identify_by_signature(const struct image *image)
{
	for (size_t i = 0; i < sizeof(signatures) / sizeof(*signatures); i++)
		if (image_matches(image, signatures[i].offset, signatures[i].bytes,
				  strlen(signatures[i].bytes)))
			return signatures[i].what;
	return identify_bad_multiboot(image);
}

const char *identify_image(const struct image *image)
{
	const char *what;
	GElf_Ehdr header;
	Elf *elf;

	if (has_multiboot2_header(image))
		return "is a Multiboot 2 kernel; give it a Multiboot 1 header too";
	elf = image_elf(image);
	what = gelf_getehdr(elf, &header) ? identify_elf(image, elf, &header) :
					    identify_by_signature(image);
	elf_end(elf);
	return what;
}
