/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the lab's memory holds at power-on. Bochs itself loads the unpacked kernel and the
 * initramfs, so no emulated instruction is spent on a boot loader or a decompressor.
 */
#ifndef TOOLS_LAB_BOOT_H
#define TOOLS_LAB_BOOT_H

#include <stdint.h>
#include <stdio.h>

#define BOOT_IMAGE_ADDRESS 0xf00000 /* just below the kernel */
#define BOOT_ROM_SIZE 512
#define BOOT_COMMAND_LINE_SIZE 2048 /* the most that Linux reads */

/* The value of a macro, as text. */
#define EXPANDED(macro) QUOTED(macro)
#define QUOTED(text) #text

struct boot_image {
	FILE *file; /* memory from BOOT_IMAGE_ADDRESS on */
	uint32_t entry;
	uint64_t initramfs; /* its address */
};

/* Both return -1 after a message. */

/* Writes the kernel into image->file, and leaves that where the initramfs is to be written. */
int boot_load_kernel(struct boot_image *image, const char *vmlinux);

/* Takes what has been written since as the initramfs, and describes the machine to the kernel. */
int boot_finish(struct boot_image *image, uint64_t memory, const char *command_line);

/* Stands in for the video BIOS, which the system BIOS calls once its ACPI tables are ready. */
void boot_make_rom(uint8_t rom[BOOT_ROM_SIZE]);

#endif
