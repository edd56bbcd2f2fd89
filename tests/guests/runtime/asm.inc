/* SPDX-License-Identifier: GPL-2.0-only */
/* Lets one assembly source serve 16-, 32- and 64-bit guests. The build defines BITS. */
#include <asm/processor-flags.h>

#include "layout.h"

#if BITS == 64
#define REG(name) %r##name
#define SIZED(mnemonic) mnemonic##q
#define POINTER .quad
#elif BITS == 32
#define REG(name) %e##name
#define SIZED(mnemonic) mnemonic##l
#define POINTER .long
#else
#define REG(name) %name
#define SIZED(mnemonic) mnemonic##w
#define POINTER .word
	.code16
#endif

#define WORD_BYTES (BITS / 8)
#define AX REG(ax)
#define BX REG(bx)
#define CX REG(cx)
#define DX REG(dx)
#define SI REG(si)
#define DI REG(di)
#define BP REG(bp)
#define SP REG(sp)

.macro function name
	.text
	.globl \name
	.type \name, @function
\name:
.endm

.macro end name
	.size \name, . - \name
.endm

/* The end of a function that C calls. gcc -m16 pushes 32-bit return addresses. */
.macro return_from name
#if BITS == 16
	retl
#else
	ret
#endif
	end \name
.endm

.macro multiboot_header
	.section .multiboot, "a"
	.long 0x1badb002, 0, -0x1badb002
.endm

/* Firmware may leave its timer running, and no guest wants an interrupt that it did not ask for. */
.macro mask_pics
	mov $0xff, %al
	out %al, $PIC_MASTER + 1
	out %al, $PIC_SLAVE + 1
.endm

/* A code or data descriptor. The accessed bit is set, so that the CPU never writes to the GDT. */
.macro segment base, limit, access, flags
	.word \limit & 0xffff, \base & 0xffff
	.byte (\base >> 16) & 0xff, \access | 1, \flags << 4 | \limit >> 16, \base >> 24
.endm

#define ACCESS_CODE 0x9a
#define ACCESS_DATA 0x92
#define ACCESS_USER_CODE 0xfa
#define ACCESS_USER_DATA 0xf2
#define FLAGS_16 0x0
#define FLAGS_32 0xc
#define FLAGS_64 0xa
