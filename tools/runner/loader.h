/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts a kernel into zeroed guest memory. Functions that return int give -1 after a message. */
#ifndef TOOLS_RUNNER_LOADER_H
#define TOOLS_RUNNER_LOADER_H

#include <stdbool.h>
#include <stdint.h>

#include "runner/image.h"
#include "runner/memory.h"

#define COMMAND_LINE_MAX (BOOT_AREA_END - BOOT_COMMAND_LINE - 1)

struct boot_request {
	struct image kernel;
	struct image initrd; /* zeroed if there is none */
	const char *append; /* or NULL */
	unsigned int cpus;
};

/* vCPU 0 starts in flat 32-bit protected mode, with paging and interrupts off. */
struct boot_entry {
	uint32_t eip;
	uint32_t eax;
	uint32_t ebx;
	uint32_t esi;
	uint16_t code_selector; /* in the GDT at BOOT_GDT; the data segment is the next */
};

#define DESCRIPTOR_BYTES 8

/* Loads a kernel of either kind, and writes the tables that firmware would. */
int load_guest(struct guest_memory *memory, const struct boot_request *request,
	       struct boot_entry *entry);

/* For the loaders: checks that a part of a file may lie at a guest-physical address. */
int check_placement(const struct guest_memory *memory, const struct image *image, uint64_t address,
		    uint64_t size);

#define MULTIBOOT_SEARCH_BYTES 8192
#define MULTIBOOT_MAGIC 0x1badb002U

bool is_multiboot(const struct image *image);
int load_multiboot(struct guest_memory *memory, const struct boot_request *request,
		   struct boot_entry *entry);

bool is_bzimage(const struct image *image);
int load_bzimage(struct guest_memory *memory, const struct boot_request *request,
		 struct boot_entry *entry);

/* What a file of neither kind seems to be, to follow "it", or NULL. */
const char *identify_image(const struct image *image);

#endif
