// SPDX-License-Identifier: GPL-2.0-only
#include "pt_walk.h"

#include <ptvisor/control.h>
#include <string.h>

#include "pt_writer.h"
#include "seeded.h"

/* Every instruction is padded to one slot with prefixes, and one slot straddles two pages. */
#define SLOTS 64
#define SLOT_BYTES 7
#define PAGE_END 0xffffffff81001000
#define FIRST_PAGE_BYTES 200
#define CS_PREFIX 0x2e
#define RETURN_STACK_DEPTH 64

enum operation {
	NOP,
	JUMP,
	BRANCH,
	CALL,
	RETURN,
	INDIRECT_JUMP,
	SYSCALL,
	IRET,
	OPERATIONS
};

static const struct {
	const char *opcode;
	bool has_displacement;
} encodings[OPERATIONS] = {
	[NOP] = { "\x90", false },	   [JUMP] = { "\xe9", true },
	[BRANCH] = { "\x0f\x84", true },   [CALL] = { "\xe8", true },
	[RETURN] = { "\xc3", false },	   [INDIRECT_JUMP] = { "\xff\xe0", false },
	[SYSCALL] = { "\x0f\x05", false }, [IRET] = { "\x48\xcf", false },
};

static struct {
	enum operation operations[SLOTS];
	size_t targets[SLOTS];
	size_t returns[RETURN_STACK_DEPTH];
	size_t depth;
} program;

static uint64_t address_of(size_t slot)
{
	return PAGE_END - FIRST_PAGE_BYTES + slot * SLOT_BYTES;
}

static void assemble(uint8_t *bytes, size_t slot)
{
	enum operation operation = program.operations[slot];
	int32_t displacement = (int32_t)(address_of(program.targets[slot]) - address_of(slot + 1));
	size_t size = strlen(encodings[operation].opcode);
	uint8_t *end = bytes + SLOT_BYTES;

	memset(bytes, CS_PREFIX, SLOT_BYTES);
	if (encodings[operation].has_displacement) {
		end -= sizeof(displacement);
		memcpy(end, &displacement, sizeof(displacement));
	}
	memcpy(end - size, encodings[operation].opcode, size);
}

/* Direct jumps and calls go forward, since packets cannot count the rounds of their loops. */
static void load_new_program(size_t entry)
{
	uint8_t bytes[SLOTS * SLOT_BYTES];

	for (size_t slot = 0; slot < SLOTS; slot++) {
		enum operation operation = slot + 2 < SLOTS ? seeded_below(OPERATIONS) : RETURN;

		program.operations[slot] = operation;
		program.targets[slot] = seeded_below(SLOTS);
		if (operation == JUMP || operation == CALL)
			program.targets[slot] = slot + 2 + seeded_below(SLOTS - slot - 2);
		assemble(&bytes[slot * SLOT_BYTES], slot);
	}
	put_code(address_of(0), bytes, FIRST_PAGE_BYTES);
	put_code(PAGE_END, bytes + FIRST_PAGE_BYTES, sizeof(bytes) - FIRST_PAGE_BYTES);
	put_start(address_of(entry), ptem_64bit);
	program.depth = 0;
}

static size_t go_anywhere(void)
{
	size_t slot = seeded_below(SLOTS);

	put_target(address_of(slot));
	return slot;
}

static size_t execute(size_t slot)
{
	bool taken = seeded_below(2);

	switch (program.operations[slot]) {
	case NOP:
		return slot + 1;
	case JUMP:
		return program.targets[slot];
	case BRANCH:
		put_taken(taken);
		return taken ? program.targets[slot] : slot + 1;
	case CALL:
		if (program.depth == RETURN_STACK_DEPTH)
			program.depth = 0;
		program.returns[program.depth++] = slot + 1;
		return program.targets[slot];
	case RETURN:
		if (!program.depth)
			return go_anywhere();
		put_taken(true);
		return program.returns[--program.depth];
	default:
		return go_anywhere();
	}
}

size_t random_walk(uint64_t *addresses, size_t count)
{
	size_t interrupts = 0;
	size_t slot = 0;

	writer_reset();
	load_new_program(slot);
	for (size_t i = 0; i < count; i++) {
		size_t event = seeded_below(200);

		if (event == 0) {
			put_stop(address_of(slot));
			load_new_program(slot);
		} else if (event < 4) {
			put_sync(address_of(slot), ptem_64bit);
			program.depth = 0;
		} else if (event < 8) {
			size_t handler = seeded_below(SLOTS);

			put_interrupt(address_of(slot), address_of(handler));
			slot = handler;
			interrupts++;
		}
		addresses[i] = address_of(slot);
		slot = execute(slot);
	}
	put_stop(address_of(slot));
	return interrupts;
}
