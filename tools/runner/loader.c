// SPDX-License-Identifier: GPL-2.0-only
#include "runner/loader.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "common/message.h"
#include "runner/acpi.h"
#include "runner/serial.h"

#define FLAT_CODE_DESCRIPTOR 0x00cf9b000000ffffULL
#define FLAT_DATA_DESCRIPTOR 0x00cf93000000ffffULL

/* The words of the BIOS data area that kernels read. */
#define BDA_COM1 0x400
#define BDA_EBDA_SEGMENT 0x40e
#define BDA_BASE_KIB 0x413

int check_placement(const struct guest_memory *memory, const struct image *image, uint64_t address,
		    uint64_t size)
{
	if (address > LOW_MEMORY_LIMIT || size > LOW_MEMORY_LIMIT - address)
		return fail("%s wants %#" PRIx64 " bytes at physical address %#" PRIx64
			    ", but a kernel must load below 3 GiB",
			    image->path, size, address);
	if (address + size > memory_low_end(memory))
		return fail("%s does not fit in the guest's memory; it needs --mem %lluM or more",
			    image->path, howmany(address + size, MIB));
	if (address < BOOT_AREA_END && address + size > BOOT_AREA)
		return fail("%s would load over the boot information at %#x-%#x; link it at 1 MiB",
			    image->path, BOOT_AREA, BOOT_AREA_END - 1);
	return 0;
}

static void put_word(struct guest_memory *memory, uint32_t address, uint16_t word)
{
	memcpy(memory->bytes + address, &word, sizeof(word));
}

static void write_gdt(struct guest_memory *memory, uint16_t code_selector)
{
	static const uint64_t descriptors[] = { FLAT_CODE_DESCRIPTOR, FLAT_DATA_DESCRIPTOR };

	memcpy(memory->bytes + BOOT_GDT + code_selector, descriptors, sizeof(descriptors));
}

static int load_kernel(struct guest_memory *memory, const struct boot_request *request,
		       struct boot_entry *entry)
{
	const struct image *kernel = &request->kernel;
	const char *what;

	if (is_multiboot(kernel))
		return load_multiboot(memory, request, entry);
	if (is_bzimage(kernel))
		return load_bzimage(memory, request, entry);

	message("cannot load %s: found neither a Multiboot 1 header in its first 8 KiB nor a Linux bzImage header",
		kernel->path);
	what = identify_image(kernel);
	if (what)
		message("it %s", what);
	return -1;
}

int load_guest(struct guest_memory *memory, const struct boot_request *request,
	       struct boot_entry *entry)
{
	/* These are first, so that a kernel that loads over them wins. */
	put_word(memory, BDA_COM1, PORT_SERIAL);
	put_word(memory, BDA_EBDA_SEGMENT, BASE_MEMORY_END >> 4);
	put_word(memory, BDA_BASE_KIB, BASE_MEMORY_END / KIB);

	*entry = (struct boot_entry){};
	if (load_kernel(memory, request, entry))
		return -1;
	write_gdt(memory, entry->code_selector);
	acpi_write_tables(memory, request->cpus);
	return 0;
}
