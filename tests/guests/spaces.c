// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* Moves to the higher half, then switches between two spaces with different code at one address. */
#include "spaces.h"
#include "runtime/guest.h"

#define ENTRIES 512
#define TABLE (PTE_PRESENT | PTE_WRITABLE)
#define ROUNDS 4

struct space {
	uint64_t root[ENTRIES], gigabytes[ENTRIES], directory[ENTRIES], pages[ENTRIES];
	uint8_t program[PAGE_BYTES];
};

extern uint64_t page_map[], page_directories[];

static uint64_t high_gigabytes[ENTRIES] __attribute__((aligned(PAGE_BYTES)));
static struct space *const second = (struct space *)SECOND_SPACE_CR3;
static struct space *const first = (struct space *)SECOND_SPACE_CR3 + 1;

/* xor %eax,%eax; 1: inc %eax; cmp $3,%al; jne 1b; ret */
static const uint8_t first_program[] = { 0x31, 0xc0, 0xff, 0xc0, 0x3c, 0x03, 0x75, 0xfa, 0xc3 };

/* push $7; call 1f; pop %rax; 1: ret */
static const uint8_t second_program[] = { 0x6a, 0x07, 0xe8, 0x01, 0x00, 0x00, 0x00, 0x58, 0xc3 };

static void build(struct space *space, const volatile uint8_t *program, size_t size)
{
	space->root[0] = (uintptr_t)space->gigabytes | TABLE;
	space->root[ENTRIES - 1] = page_map[ENTRIES - 1];
	space->gigabytes[0] = page_directories[0];
	space->gigabytes[PROGRAM_ADDRESS >> 30] = (uintptr_t)space->directory | TABLE;
	space->directory[0] = (uintptr_t)space->pages | TABLE;
	space->pages[0] = (uintptr_t)space->program | TABLE;
	for (size_t i = 0; i < size; i++)
		space->program[i] = program[i];
}

static unsigned int run_program(void)
{
	return ((unsigned int (*)(void))PROGRAM_ADDRESS)();
}

/* On a page of its own, which first runs under its high address. */
static DISTINCT __attribute__((aligned(PAGE_BYTES))) void take_turns(void)
{
	asm volatile("to_first: mov %0, %%cr3" : : "r"(first) : "memory");
	CHECK_EQUAL(run_program(), 3);
	asm volatile("to_second: mov %0, %%cr3" : : "r"(second) : "memory");
	CHECK_EQUAL(run_program(), 7);
}

static DISTINCT void high_main(void)
{
	for (unsigned int round = 0; round < ROUNDS; round++)
		take_turns();
}

void guest_main(void)
{
	high_gigabytes[(HIGHER_HALF >> 30) % ENTRIES] = page_directories[0];
	page_map[ENTRIES - 1] = (uintptr_t)high_gigabytes | TABLE;
	build(first, first_program, sizeof(first_program));
	build(second, second_program, sizeof(second_program));
	((void (*)(void))(HIGHER_HALF + (uintptr_t)high_main))();
}
