/* SPDX-License-Identifier: GPL-2.0-only */
ENTRY(_start)

SECTIONS {
	. = 1M;
	.text : { *(.multiboot) *(.text) *(.rodata*) }
	.data ALIGN(4K) : { *(.data) }
	.bss : { *(.bss) }
	/DISCARD/ : { *(.note*) }
}
