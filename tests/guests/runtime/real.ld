/* SPDX-License-Identifier: GPL-2.0-only */
/* A 16-bit guest: a 32-bit stub, then one 64 KiB segment that the stub moves below 1 MiB. */
ENTRY(_start)

real_image = 0x101000;
device_area = 0xa000;

SECTIONS {
	.boot 0x100000 : { KEEP(*(.multiboot)) *(.boot) }
	.text 0 : AT(real_image) { *(.text .text.* .rodata .rodata.*) }
	.data ALIGN(4K) : AT(real_image + ADDR(.data)) { *(.data .data.* .bss .bss.*) }
	stack_top = 0xf000;
	.segment_end 0xff00 : AT(real_image + 0xff00) { *(.segment_end) }
	/DISCARD/ : { *(.note.* .comment) }
}
