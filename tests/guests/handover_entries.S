/* SPDX-License-Identifier: GPL-2.0-only */
/* A Multiboot 2 header and a PVH note, whose entries tell the guest how it was started. */
#include "runtime/asm.inc"

#define MULTIBOOT2_MAGIC 0xe85250d6
#define TAG_ENTRY 3
#define NOTE_PHYS32_ENTRY 18

	.section .multiboot, "a"
	.balign 8
header:	.long MULTIBOOT2_MAGIC, 0, header_end - header
	.long (1 << 32) - MULTIBOOT2_MAGIC - (header_end - header)
	.long TAG_ENTRY, 12, multiboot2_entry, 0
	.long 0, 8
header_end:

	.section .pvh, "a", @note
	.balign 4
	.long 4, 4, NOTE_PHYS32_ENTRY
	.asciz "Xen"
	.long pvh_entry

function multiboot2_entry
	mov %eax, multiboot2_magic
	jmp _start
end multiboot2_entry

function pvh_entry
	movb $1, started_by_pvh
	jmp _start
end pvh_entry
