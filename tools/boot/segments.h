/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies a kernel's code and data to their physical addresses. -1 comes after a message. */
#ifndef TOOLS_BOOT_SEGMENTS_H
#define TOOLS_BOOT_SEGMENTS_H

#include "boot/image.h"
#include "boot/memory.h"

struct loaded_kernel {
	uint32_t entry; /* physical */
	uint64_t end; /* of all that was loaded */
};

/* The fields with which either Multiboot header describes a file that need not be ELF. */
struct load_addresses {
	uint32_t header_addr;
	uint32_t load_addr;
	uint32_t load_end_addr;
	uint32_t bss_end_addr;
	uint32_t entry_addr;
};

int load_by_addresses(struct guest_memory *memory, const struct image *image,
		      uint32_t header_offset, const struct load_addresses *addresses,
		      struct loaded_kernel *kernel);

/* entry, virtual or physical, replaces the ELF header's unless it is 0. */
int load_by_elf(struct guest_memory *memory, const struct image *image, uint64_t entry,
		struct loaded_kernel *kernel);

#endif
