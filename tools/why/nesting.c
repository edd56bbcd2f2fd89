// SPDX-License-Identifier: GPL-2.0-only
/*
 * An open handler has its frame on the stack. A frame alone proves nothing: an old one can survive among
 * a later function's variables, and kernels keep copies. So the calls below it must lead to the handler.
 */
#include "why/nesting.h"

#include <sys/param.h>

#include "why/descriptor.h"

#define NEAR_BYTES 0x400
#define HANDLER_MAX_INSTRUCTIONS 512
#define FLAGS_IN_USE 0x3f7fd7U

struct frame {
	uint64_t address;
	uint64_t rip;
	uint64_t stack; /* the linear address, if the ring is the same */
	unsigned int ring;
};

static unsigned int word_bytes(const struct cpu *cpu)
{
	return cpu_long_mode(cpu) ? 8 : 4;
}

static bool read_frame(const struct cpu *cpu, uint64_t address, struct frame *frame)
{
	uint64_t word = word_bytes(cpu), selector, flags, descriptor;
	struct kvm_segment code;

	if (!cpu_read(cpu, address + 2 * word, word, &flags) || flags & ~FLAGS_IN_USE ||
	    !(flags & X86_EFLAGS_FIXED) || !cpu_read(cpu, address + word, 2, &selector) ||
	    selector <= SELECTOR_RPL || !cpu_read(cpu, address, word, &frame->rip))
		return false;
	/* A stack that has run over the GDT leaves only the selector to go by. */
	if (selector != cpu->sregs.cs.selector) {
		if (!descriptor_peek(cpu, selector, &descriptor))
			return false;
		code = descriptor_unpack(descriptor);
		if (!code.s || !(code.type & TYPE_CODE))
			return false;
	}
	frame->address = address;
	frame->ring = selector & SELECTOR_RPL;
	frame->stack = address + 3 * word;
	return !cpu_long_mode(cpu) || cpu_read(cpu, frame->stack, word, &frame->stack);
}

static bool has_frame(const struct cpu *cpu, uint64_t start, uint64_t rip)
{
	struct frame frame;

	for (unsigned int offset = 0; offset < NEAR_BYTES; offset += word_bytes(cpu))
		if (read_frame(cpu, start + offset, &frame) && frame.rip == rip)
			return true;
	return false;
}

bool frame_is_above(const struct cpu *cpu, uint64_t rip)
{
	return has_frame(cpu, cpu_stack_address(cpu), rip);
}

bool frame_is_below(const struct cpu *cpu, uint64_t rip)
{
	return has_frame(cpu, cpu_stack_address(cpu) - NEAR_BYTES, rip);
}

static bool first_frame(const struct cpu *cpu, uint64_t start, struct frame *frame)
{
	for (unsigned int offset = 0; offset < NEAR_BYTES; offset += word_bytes(cpu))
		if (read_frame(cpu, start + offset, frame))
			return true;
	return false;
}

/* The exception that made a frame, unless an interrupt has since come at the same instruction. */
static const struct taken_fault *fault_of(const struct history *history, const struct frame *frame)
{
	const struct taken_fault *fault = history_fault_at(history, frame->rip);

	for (unsigned int age = 0; fault && age < MIN(history->interrupts, HISTORY_RECENT); age++)
		if (history_interrupt(history, age)->at.rip == frame->rip &&
		    history_interrupt(history, age)->time > fault->time)
			return NULL;
	return fault;
}

static uint8_t vector_of(const struct taken_fault *fault)
{
	return chain_last(&fault->chain)->vector;
}

static bool is_listed(const uint64_t *list, size_t count, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (list[i] == address)
			return true;
	return false;
}

/* Lists the instructions that a gate leads to without a call, and returns their number. */
static size_t list_handler(const struct cpu *cpu, uint8_t vector,
			   uint64_t code[HANDLER_MAX_INSTRUCTIONS])
{
	size_t count = handler_address(cpu, vector, code);
	struct instruction instruction;
	uint64_t target;

	for (size_t i = 0; i < count && count + 2 <= HANDLER_MAX_INSTRUCTIONS; i++) {
		if (!cpu_decode(cpu, code[i], &instruction))
			continue;
		if (instruction.info.mnemonic != ZYDIS_MNEMONIC_CALL &&
		    instruction_target(cpu, &instruction, &target) &&
		    !is_listed(code, count, target))
			code[count++] = target;
		target = code[i] + instruction.info.length;
		if (instruction_goes_on(&instruction) && !is_listed(code, count, target))
			code[count++] = target;
	}
	return count;
}

/* Of several handlers that the calls lead to, the innermost counts. */
static const struct taken_fault *find_by_handler(const struct source *source,
						 const struct history *history,
						 const struct cpu *cpu, struct frame *frame)
{
	const struct taken_fault *found = NULL;
	bool tried[VECTOR_COUNT] = {};

	for (unsigned int i = 0; i < history->fault_count; i++) {
		uint8_t vector = vector_of(&history->faults[i]);
		uint64_t code[HANDLER_MAX_INSTRUCTIONS], stack;
		const struct taken_fault *fault;
		struct frame next;

		if (tried[vector])
			continue;
		tried[vector] = true;
		if (!unwind_to(source, cpu, code, list_handler(cpu, vector, code), &stack) ||
		    !first_frame(cpu, stack, &next))
			continue;
		fault = fault_of(history, &next);
		if (fault && vector_of(fault) == vector &&
		    (!found || next.address < frame->address)) {
			found = fault;
			*frame = next;
		}
	}
	return found;
}

/* A handler that faults again and again may have run its stack over the IDT. */
static const struct taken_fault *find_by_recursion(const struct history *history,
						   const struct cpu *cpu, struct frame *frame)
{
	struct frame next;

	if (!first_frame(cpu, cpu_stack_address(cpu), frame) || frame->stack <= frame->address ||
	    !first_frame(cpu, frame->stack, &next) || next.rip != frame->rip)
		return NULL;
	return fault_of(history, frame);
}

struct nesting nesting_find(const struct source *source, const struct vcpu_end *vcpu_end)
{
	const struct history *history = &vcpu_end->history;
	uint64_t frames[HISTORY_FAULTS] = {}, inner_rip = 0, used = 0;
	struct cpu cpu = vcpu_end->cpu;
	struct nesting nesting = {};
	struct frame frame;

	while (cpu_protected(&cpu)) {
		uint64_t stack = cpu_stack_address(&cpu);
		const struct taken_fault *fault = NULL;

		/*
		 * A handler that faulted at the same instruction as the one inside it has used as
		 * much stack, so its frame is as far away.
		 */
		if (nesting.depth && cpu.regs.rip == inner_rip &&
		    read_frame(&cpu, stack + used, &frame))
			fault = fault_of(history, &frame);
		fault = fault ?: find_by_handler(source, history, &cpu, &frame);
		fault = fault ?: find_by_recursion(history, &cpu, &frame);
		if (!fault || frames[fault - history->faults] == fault->total)
			break;
		nesting = (struct nesting){ fault, frames[fault - history->faults]++,
					    nesting.depth + 1 };
		if (frame.ring != cpu_ring(&cpu))
			break;
		inner_rip = cpu.regs.rip;
		used = frame.address - stack;
		cpu.regs.rsp += frame.stack - stack;
		cpu.regs.rip = frame.rip;
		cpu.regs.rbp = 0;
	}
	return nesting;
}
