// SPDX-License-Identifier: GPL-2.0-only
/* A vCPU that has left the code, and the jump that took it there. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "why/inquest.h"

/* So many zeros are no code that anyone wrote. */
#define ZEROS_AHEAD 8
#define MAX_ZEROS_BEHIND (4ULL << 30)
#define STACK_SEARCH_WORDS 64
#define UNNAMED_FUNCTION_BYTES 256
#define MAX_FUNCTION_BYTES 0x10000

static bool is_zeroed(const struct cpu *cpu, uint64_t address, uint64_t size)
{
	static const uint8_t zeros[PAGE_BYTES];
	uint8_t bytes[PAGE_BYTES];

	for (size_t count; size; address += count, size -= count) {
		count = MIN(size, sizeof(bytes));
		if (guest_read_linear(cpu->ram, &cpu->sregs, address, bytes, count) != count ||
		    memcmp(bytes, zeros, count) != 0)
			return false;
	}
	return true;
}

static bool goes_to(const struct cpu *cpu, const struct instruction *branch, uint64_t address)
{
	uint64_t target;

	return branch->info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
	       branch->info.mnemonic != ZYDIS_MNEMONIC_RET &&
	       operand_value(cpu, branch, branch->operands, &target) && target == address;
}

/* The only branch of a function that leads to the landing, with the registers as they are. */
static bool find_branch(const struct inquest *inquest, uint64_t function, uint64_t landing,
			uint64_t *site)
{
	const struct symbol *symbol =
		symbols_find(&inquest->evidence->source.places.symbols, function);
	uint64_t size = symbol ? MIN(symbol->size, MAX_FUNCTION_BYTES) : UNNAMED_FUNCTION_BYTES;
	struct instruction branch;
	unsigned int found = 0;

	for (uint64_t at = function; at - function < size && cpu_decode(inquest->cpu, at, &branch);
	     at += branch.info.length) {
		if (goes_to(inquest->cpu, &branch, landing)) {
			*site = at;
			found++;
		}
	}
	return found == 1;
}

/* Looks at the innermost call that the stack shows, and into the function that it called. */
static bool guess_site(const struct inquest *inquest, uint64_t landing, uint64_t *site)
{
	const struct cpu *cpu = inquest->cpu;
	unsigned int word = cpu_code_bits(cpu) / 8;
	struct instruction call;
	uint64_t value;

	for (uint64_t i = 0; i < STACK_SEARCH_WORDS; i++) {
		if (!cpu_read(cpu, cpu_stack_address(cpu) + i * word, word, &value) ||
		    !call_before(cpu, value, &call))
			continue;
		*site = call.address;
		return goes_to(cpu, &call, landing) ||
		       (operand_value(cpu, &call, call.operands, &value) &&
			find_branch(inquest, value, landing, site));
	}
	return false;
}

void report_arrival(const struct inquest *inquest, uint64_t landing)
{
	const struct cpu *cpu = inquest->cpu;
	unsigned int word = cpu_code_bits(cpu) / 8;
	uint64_t site, popped;

	if (inquest->path.has_jump && inquest->path.jump_to == landing)
		section_line(inquest->section, SEEN, "Came from", "%s",
			     inquest_code(inquest, inquest->path.jump_from).text);
	else if (inquest->path.has_jump)
		section_line(inquest->section, SEEN, "Came from",
			     "the code before it, without a jump");
	else if (guess_site(inquest, landing, &site))
		section_line(inquest->section, GUESSED, "Came from",
			     "probably %s; --flow would show it", inquest_code(inquest, site).text);
	else if (landing && cpu_read(cpu, cpu_stack_address(cpu) - word, word, &popped) &&
		 popped == landing)
		section_line(
			inquest->section, GUESSED, "Came from",
			"probably a return, for the address is just below the stack pointer; --flow would show it");
	else
		section_line(inquest->section, SEEN, "Came from",
			     "unknown; --flow would show the jump");
}

bool report_stray(const struct inquest *inquest)
{
	uint64_t address = inquest->address, landing;
	const char *data = source_data_section(&inquest->evidence->source, address);

	if (!inquest->cpu)
		return false;
	landing = inquest->path.has_jump ? inquest->path.jump_to :
					   inquest_linear(inquest, inquest->history->landing);
	if (landing < address && address - landing <= MAX_ZEROS_BEHIND &&
	    is_zeroed(inquest->cpu, landing, address - landing)) {
		section_line(inquest->section, DEDUCED, "Because",
			     "it went to %#" PRIx64
			     ", which is zeroed memory, and ran through %" PRIu64 " bytes of it",
			     landing, address - landing);
	} else if (is_zeroed(inquest->cpu, address, ZEROS_AHEAD)) {
		section_line(inquest->section, DEDUCED, "Because", "it is running zeroed memory");
		landing = inquest->path.has_jump ? landing : address;
	} else if (data && inquest->path.has_jump && inquest->path.jump_to == address) {
		section_line(inquest->section, DEDUCED, "Because",
			     "it went into %.60s, which is not code", data);
	} else {
		if (data)
			section_line(inquest->section, SEEN, "Note",
				     "the image has %.60s there, which is not code", data);
		return false;
	}
	report_arrival(inquest, landing);
	section_conclude(inquest->section, "not-code", CULPRIT_GUEST);
	return true;
}
