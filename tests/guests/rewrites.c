// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32 64
/* Changes its code as loaders, decompressors and text patching do. Each change alters the path. */
#include "runtime/guest.h"

#define ROUNDS 3

typedef unsigned int routine(void);

/* From rewrites_code.S. Each routine gives a number that tells which code ran. */
routine patched, forks, patches_its_next_instruction, counts_by_patching;
extern const uint8_t first_payload[], second_payload[], payloads_end[];
extern uint8_t patch_site[], fork_site[];

static void copy(volatile uint8_t *to, const uint8_t *from, size_t size)
{
	while (size--)
		*to++ = *from++;
	cpuid(0, 0); /* serializes */
}

static void patch_text(void)
{
	static const uint8_t long_nop[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
	static const uint8_t jump[] = { 0xe9, 0x02, 0x00, 0x00, 0x00 };
	static const uint8_t increments[] = { 0xff, 0xc0, 0x90, 0xff, 0xc0 };

	CHECK_EQUAL(patched(), 2);
	copy(patch_site, jump, sizeof(jump));
	CHECK_EQUAL(patched(), 1);
	copy(patch_site, increments, sizeof(increments));
	CHECK_EQUAL(patched(), 4);
	copy(patch_site, long_nop, sizeof(long_nop));
}

/* No exit comes between the store and the branch, which is the next place where the guest stops. */
static DISTINCT unsigned int patch_and_fork(volatile uint8_t *site, uint8_t opcode)
{
	*site = opcode;
	return forks();
}

/* The indirect call is a stop, but no exit that the guest caused. */
static DISTINCT unsigned int patch_and_call(volatile uint8_t *site, uint8_t opcode, routine *code)
{
	*site = opcode;
	return code() + code();
}

static void patch_fork(void)
{
	const uint8_t jnz = 0x75, jz = 0x74, jmp = 0xeb, test_al = 0xa8;

	CHECK_EQUAL(patch_and_fork(fork_site, jz) + patch_and_fork(fork_site, jz), 2);
	CHECK_EQUAL(patch_and_fork(fork_site, jnz) + patch_and_fork(fork_site, jnz), 4);
	CHECK_EQUAL(patch_and_call(fork_site, jmp, forks), 2);
	CHECK_EQUAL(patch_and_call(fork_site, test_al, forks), 4);
	CHECK_EQUAL(patch_and_call(fork_site, jnz, forks), 4);
}

static void load_and_overwrite(uintptr_t address)
{
	copy((uint8_t *)address, first_payload, second_payload - first_payload);
	CHECK_EQUAL(((routine *)address)(), 3);
	copy((uint8_t *)address, second_payload, payloads_end - second_payload);
	CHECK_EQUAL(((routine *)address)(), 7);
}

void guest_main(void)
{
	for (unsigned int round = 0; round < ROUNDS; round++) {
		patch_text();
		patch_fork();
		CHECK_EQUAL(patches_its_next_instruction(), 1);
		CHECK_EQUAL(counts_by_patching(), 5);
		load_and_overwrite(FREE_MEMORY);

		/* The first instruction lies across two pages. */
		load_and_overwrite(FREE_MEMORY + 2 * PAGE_BYTES - 2);
	}
}
