/* SPDX-License-Identifier: GPL-2.0-only */
/* A 32- or 64-bit guest. Code and data share no page, so no store looks like rewritten code. */
ENTRY(_start)

device_area = 0x2a000;

SECTIONS {
	. = 0x100000;
	image_start = .;
	.text : { KEEP(*(.multiboot)) *(.text .text.*) }
	.rodata : { *(.rodata .rodata.*) }
	.data ALIGN(4K) : { *(.data .data.*) }
	.bss : { *(.bss .bss.*) }
	image_end = .;
	/DISCARD/ : { *(.note.* .comment) }
}
