// SPDX-License-Identifier: GPL-2.0-only
/* A breadth-first search along direct branches, calls and returns. */
#include "why/loop.h"

#include <string.h>

#define MAX_PLACES 512
#define MAX_CALLS 8
#define MAX_OUTER_CALLS 4

/* Compared as bytes, so the returns past the depth are zero. */
struct place {
	uint64_t address;
	uint64_t depth;
	uint64_t returns[MAX_CALLS];
};

struct search {
	struct place places[MAX_PLACES];
	unsigned int parents[MAX_PLACES];
	unsigned int count;
	unsigned int current;
	bool closed; /* the current place leads to the first */
};

static void visit(struct search *search, struct place place, uint64_t address)
{
	place.address = address;
	for (unsigned int i = 0; i < search->count; i++) {
		if (!memcmp(&search->places[i], &place, sizeof(place))) {
			search->closed |= !i;
			return;
		}
	}
	if (search->count < MAX_PLACES) {
		search->parents[search->count] = search->current;
		search->places[search->count++] = place;
	}
}

static bool repeats(const struct instruction *instruction)
{
	return instruction->info.attributes &
	       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

/* A loop that calls code which cannot be followed, is not found. */
static void expand(struct search *search, const struct cpu *cpu)
{
	struct place place = search->places[search->current];
	struct instruction instruction;
	uint64_t next, target;
	bool direct;

	if (!cpu_decode(cpu, place.address, &instruction))
		return;
	next = place.address + instruction.info.length;
	direct = instruction_target(cpu, &instruction, &target);
	if (repeats(&instruction))
		visit(search, place, place.address);

	if (instruction.info.mnemonic == ZYDIS_MNEMONIC_CALL) {
		if (!direct || place.depth == MAX_CALLS)
			return;
		place.returns[place.depth++] = next;
	} else if (instruction.info.mnemonic == ZYDIS_MNEMONIC_RET && place.depth) {
		target = place.returns[--place.depth];
		place.returns[place.depth] = 0;
		direct = true;
	} else if (instruction_goes_on(&instruction)) {
		visit(search, place, next);
	}
	if (direct)
		visit(search, place, target);
}

static struct place first_place(const struct cpu *cpu, uint64_t address, const struct path *path)
{
	struct place place = { .address = address };
	struct instruction site;

	for (size_t i = path ? path->count : 0; i-- && place.depth < MAX_OUTER_CALLS;) {
		if (!cpu_decode(cpu, path->sites[i], &site))
			break;
		if (site.info.mnemonic == ZYDIS_MNEMONIC_JMP)
			continue; /* a tail call */
		if (site.info.mnemonic != ZYDIS_MNEMONIC_CALL)
			break;
		memmove(place.returns + 1, place.returns, place.depth++ * sizeof(*place.returns));
		place.returns[0] = site.address + site.info.length;
	}
	return place;
}

static void note_instruction(struct loop *loop, const ZydisDecodedInstruction *info)
{
	const ZydisAccessedFlags *flags = info->cpu_flags;

	loop->has_exit |= info->meta.category == ZYDIS_CATEGORY_COND_BR;
	loop->halts |= info->mnemonic == ZYDIS_MNEMONIC_HLT;
	loop->writes_if |=
		flags && (flags->modified | flags->set_0 | flags->set_1) & ZYDIS_CPUFLAG_IF;
}

static bool list_round(struct loop *loop, const struct search *search, const struct cpu *cpu)
{
	unsigned int count = 1, index;

	for (index = search->current; index; index = search->parents[index])
		count++;
	if (count > LOOP_MAX_INSTRUCTIONS)
		return false;
	loop->count = count;
	for (index = search->current; count--; index = search->parents[index]) {
		struct instruction instruction;

		loop->addresses[count] = search->places[index].address;
		cpu_decode(cpu, loop->addresses[count], &instruction);
		note_instruction(loop, &instruction.info);
	}
	return true;
}

bool loop_find(struct loop *loop, const struct cpu *cpu, uint64_t address, const struct path *path)
{
	struct search search = { .places = { first_place(cpu, address, path) }, .count = 1 };

	*loop = (struct loop){};
	for (; search.current < search.count; search.current++) {
		expand(&search, cpu);
		if (search.closed)
			return list_round(loop, &search, cpu);
	}
	return false;
}

bool loop_has(const struct loop *loop, uint64_t address)
{
	for (unsigned int i = 0; i < loop->count; i++)
		if (loop->addresses[i] == address)
			return true;
	return false;
}
