/* SPDX-License-Identifier: GPL-2.0-only */
/* Selectors, ports and addresses, for C and assembly, in the guests and in the tests outside. */
#ifndef GUESTS_LAYOUT_H
#define GUESTS_LAYOUT_H

/* The first five are in the order that SYSEXIT and SYSRET require. */
#define KERNEL_CS 0x08
#define KERNEL_DS 0x10
#define USER_CS32 0x1b
#define USER_DS 0x23
#define USER_CS64 0x2b
#define KERNEL_CS32 0x30
#define SHIFTED_CS32 0x38 /* its base is SHIFTED_BASE */
#define TSS_SELECTOR 0x40
#define BAD_SELECTOR 0x1230 /* past the end of the GDT */

#define SHIFTED_BASE 0x1000
#define REAL_SEGMENT 0x2000 /* CS, DS, ES and SS of a 16-bit guest */

#define EXIT_PORT 0xf4
#define SERIAL_PORT 0x3f8
#define SCRATCH_PORT 0x3ff /* the serial port's spare byte */
#define UNUSED_PORT 0x5f0
#define PIC_MASTER 0x20
#define PIC_SLAVE 0xa0

#define PAGE_BYTES 0x1000
#define IMAGE_BASE 0x100000
#define FREE_MEMORY 0x400000 /* 4 MiB that the runtime never touches */
#define DEVICE_PAGE 0x2a000 /* where the KVM client test has a device that acts as RAM */
#define UNMAPPED_ADDRESS 0x40000000 /* the start of the gigabyte that 64-bit guests leave out */
#define UNUSED_MMIO 0xd0000000
#define IOAPIC_BASE 0xfec00000
#define APIC_BASE 0xfee00000

#define PTE_PRESENT 0x1
#define PTE_WRITABLE 0x2
#define PTE_USER 0x4
#define PTE_ACCESSED 0x20
#define PTE_DIRTY 0x40
#define PTE_LARGE 0x80

#define MSR_APIC_BASE 0x1b
#define MSR_SYSENTER_CS 0x174
#define MSR_SYSENTER_ESP 0x175
#define MSR_SYSENTER_EIP 0x176
#define MSR_PAT 0x277
#define MSR_TSC_DEADLINE 0x6e0
#define MSR_EFER 0xc0000080
#define MSR_STAR 0xc0000081
#define MSR_LSTAR 0xc0000082
#define MSR_SYSCALL_MASK 0xc0000084
#define MSR_FS_BASE 0xc0000100
#define MSR_KERNEL_GS_BASE 0xc0000102
#define MSR_UNKNOWN 0x12345678

#define EFER_SCE 0x1
#define EFER_LME 0x100
#define EFER_NXE 0x800

/* What start.S leaves in CR0 and CR4 of a 64-bit guest. */
#define LONG_MODE_CR0 (X86_CR0_PG | X86_CR0_WP | X86_CR0_NE | X86_CR0_ET | X86_CR0_PE)
#define LONG_MODE_CR4 X86_CR4_PAE

#define VECTOR_DE 0
#define VECTOR_DB 1
#define VECTOR_NMI 2
#define VECTOR_BP 3
#define VECTOR_OF 4
#define VECTOR_UD 6
#define VECTOR_NM 7
#define VECTOR_DF 8
#define VECTOR_NP 11
#define VECTOR_GP 13
#define VECTOR_PF 14
#define EXCEPTION_VECTORS 32
#define VECTORS 256

#define TRAP_STUB_BYTES 16

#endif
