/* SPDX-License-Identifier: GPL-2.0-only */
/* A boot sector that prints through the BIOS, overwrites itself on the disk, and ends with 5. */
#define BIOS_TICKS 0x46c

	.code16
	.globl _start
_start:
	xor %ax, %ax
	mov %ax, %ds
	mov %ax, %es
	mov $text, %si
	xor %bx, %bx
1:	lodsb
	mov $0x0e, %ah
	int $0x10
	cmp $'\n', %al
	jne 1b

	/* SeaBIOS keeps the last character from the serial port until its next tick. */
	mov BIOS_TICKS, %ax
	sti
2:	hlt
	cmp BIOS_TICKS, %ax
	je 2b

	mov $0x0301, %ax
	mov $1, %cx
	xor %dh, %dh
	int $0x13
	mov $5, %al
	adc $0, %al
	out %al, $0xf4

text:	.ascii "from the boot sector\r\n"
	.org 510
	.word 0xaa55
