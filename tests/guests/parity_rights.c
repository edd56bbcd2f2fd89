// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* Page rights, SMAP and SMEP, for accesses that the CPU makes and for those that are emulated. */
#include "observe.h"

#define WRITABLE (PTE_PRESENT | PTE_WRITABLE)
#define NO_EXECUTE (1ULL << 63)
#define RESERVED_BIT (1ULL << 51)
#define OPCODE_JUMP_TO_DX 0xe2ff

/* A device's page, then the page under test. */
#define DEVICE FREE_MEMORY
#define TESTED (FREE_MEMORY + PAGE_BYTES)

static uint64_t table[512] __attribute__((aligned(PAGE_BYTES)));
static uint16_t page[PAGE_BYTES / 2] __attribute__((aligned(PAGE_BYTES)));

static uint64_t remap(uint64_t flags)
{
	uint64_t marks = table[1] & (PTE_ACCESSED | PTE_DIRTY);

	page[0] = OPCODE_JUMP_TO_DX;
	table[1] = (uintptr_t)page | flags;
	asm volatile("invlpg (%0)" : : "r"((uintptr_t)TESTED) : "memory");
	return marks;
}

static void use_page(uint64_t flags)
{
	remap(flags);
	TRY("outsb", .si = TESTED, .dx = UNUSED_PORT);
	SHOW(remap(flags));
	TRY("stac; outsb; clac", .si = TESTED, .dx = UNUSED_PORT);
	TRY("movsl", .si = TESTED, .di = DEVICE);
	TRY("mov (%%rsi), %%al; mov %%al, (%%rsi)", .si = TESTED);
	SHOW(remap(flags));
	TRY("lea 9f(%%rip), %%rdx; jmp *%%rsi", .si = TESTED);
}

/* These are apart, since a hypervisor may touch the device before it finds the fault. */
static void write_page(uint64_t flags)
{
	remap(flags);
	TRY("insb", .di = TESTED, .dx = UNUSED_PORT);
	SHOW(remap(flags));
	TRY("movsl", .si = DEVICE, .di = TESTED);
	TRY("mov %%eax, (%%rdi)", .ax = 0x11223344, .di = TESTED - 2);
}

void guest_main(void)
{
	static const uint64_t kinds[] = {
		0,
		PTE_PRESENT,
		WRITABLE,
		WRITABLE | PTE_USER,
		WRITABLE | NO_EXECUTE,
		WRITABLE | RESERVED_BIT,
	};

	observe_all_vectors();
	hide_image_from_ring_3();
	table[0] = DEVICE_PAGE | WRITABLE;
	ram_directory()[FREE_MEMORY >> 21] = (uintptr_t)table | WRITABLE | PTE_USER;

	for (unsigned int strict = 0; strict <= 1; strict++) {
		wrmsr(MSR_EFER, EFER_LME | (strict ? EFER_NXE : 0));
		WRITE_REGISTER(cr0, LONG_MODE_CR0 & ~(strict ? 0 : X86_CR0_WP));
		WRITE_REGISTER(cr4, LONG_MODE_CR4 | (strict ? X86_CR4_SMAP | X86_CR4_SMEP : 0));
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			use_page(kinds[i]);
			write_page(kinds[i]);
		}
	}
	TRY("outsb", .si = 1ULL << 47, .dx = UNUSED_PORT);
	TRY("addr32 rep outsw", .si = 1ULL << 32 | IMAGE_BASE, .cx = 1ULL << 32 | 2,
	    .dx = UNUSED_PORT);
}
