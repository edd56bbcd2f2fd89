// SPDX-License-Identifier: GPL-2.0-only
/* What a vCPU was doing when the guest was stopped from outside. */
#include <asm/vmx.h>
#include <inttypes.h>
#include <sys/param.h>

#include "why/inquest.h"
#include "why/loop.h"
#include "why/nesting.h"

#define FAULT_LOOP_MIN_TIMES 16

/* A handler may emulate the instruction, or serve it for one task after another. */
static bool gets_past(const struct inquest *inquest, struct code_pointer at)
{
	const struct history *history = inquest->history;
	const struct trail *trail = &inquest->witness->trail;
	uint64_t address = inquest_linear(inquest, at);
	struct instruction instruction;

	if (history->streak.interrupts * 2 > history->streak.times)
		return true;
	if (!inquest->code || !cpu_decode(inquest->code, address, &instruction))
		return trail_has(trail, address);
	return trail_has(trail, address + instruction.info.length) ||
	       (inquest->cpu && (frame_is_above(inquest->cpu, at.rip + instruction.info.length) ||
				 frame_is_below(inquest->cpu, at.rip + instruction.info.length)));
}

/*
 * In a loop of the guest's, an instruction that a handler emulates faults just as often. Only the flow,
 * or the frame that the handler has just returned by, tells the two apart.
 */
static bool may_be_emulated(const struct inquest *inquest, uint8_t vector, struct code_pointer at)
{
	const struct cpu *cpu = inquest->cpu;
	struct loop loop;

	if ((vector != VECTOR_UD && vector != VECTOR_GP) || inquest->witness->trail.usable ||
	    (cpu && cpu->regs.rip == at.rip && frame_is_below(cpu, at.rip)))
		return false;
	return inquest->code && loop_find(&loop, inquest->code, inquest_linear(inquest, at), NULL);
}

static bool is_fault_loop(const struct inquest *inquest)
{
	const struct history *history = inquest->history;
	const struct taken_fault *taken = history->faults;
	unsigned int oldest = MIN(history->exits, HISTORY_RECENT) - 1;
	uint8_t vector;

	if (history->streak.times < FAULT_LOOP_MIN_TIMES)
		return false;
	vector = chain_fault(&taken->chain)->vector;
	if (vector == VECTOR_DB || vector == VECTOR_BP || vector == VECTOR_OF)
		return false; /* A trap is over when it is taken. */
	return taken->time >= history_exit(history, oldest)->time &&
	       !inquest_is_over(inquest, history->streak.since, taken->time) &&
	       !gets_past(inquest, taken->at) && !may_be_emulated(inquest, vector, taken->at);
}

static bool report_fault_loop(const struct inquest *inquest)
{
	const struct taken_fault *taken = inquest->history->faults;
	const struct fault *fault = chain_fault(&taken->chain);
	struct label count;

	if (!is_fault_loop(inquest))
		return false;
	section_line(inquest->section, SEEN, "Faulting at", "%s",
		     inquest_code(inquest, inquest_linear(inquest, taken->at)).text);
	count = label("the same %s has come %" PRIu64 " times in a row", fault_label(fault).text,
		      inquest->history->streak.times);
	if (fault == chain_last(&taken->chain))
		section_line(inquest->section, GUESSED, "Because",
			     "%s: probably its handler does not remove the cause", count.text);
	else
		section_line(
			inquest->section, SEEN, "Because",
			"%s: it cannot be delivered, so the handler of %s runs instead, and leads back there",
			count.text, fault_name(chain_last(&taken->chain)).text);
	report_escalation(inquest, &taken->chain, 0);
	section_conclude(inquest->section, "fault-loop", CULPRIT_GUEST);
	return true;
}

static void report_halt(const struct inquest *inquest)
{
	section_line(inquest->section, SEEN, "Halted at", "%s",
		     inquest_code(inquest, inquest->address).text);
	if (!inquest->cpu) {
		section_conclude(inquest->section, "halted", CULPRIT_UNKNOWN);
	} else if (!(inquest->cpu->regs.rflags & X86_EFLAGS_IF)) {
		section_line(inquest->section, DEDUCED, "Because",
			     "interrupts are off, so only an NMI or INIT ends this halt");
		inquest_last_exception(inquest);
		section_conclude(inquest->section, "deliberate-stop", CULPRIT_GUEST);
	} else if (!report_unacknowledged(inquest) &&
		   inquest->witness->activity == ACTIVITY_HALTED) {
		report_wakers(inquest);
	}
}

static bool is_halted(const struct witness *witness)
{
	if (witness->activity != ACTIVITY_UNKNOWN)
		return witness->activity == ACTIVITY_HALTED;
	return !witness->history.in_guest &&
	       history_exit(&witness->history, 0)->reason == EXIT_REASON_HLT;
}

void report_hang(json_t *report, const struct evidence *evidence, const struct witness *witness)
{
	struct inquest inquest;

	if (witness->activity == ACTIVITY_UNSTARTED) {
		section_conclude(
			report_section(report, witness->vcpu,
				       label("vCPU %u is waiting to be started", witness->vcpu)),
			"unstarted", CULPRIT_UNKNOWN);
		return;
	}
	inquest = inquest_open(report, evidence, witness, "Stopped");
	if (is_halted(witness)) {
		report_halt(&inquest);
	} else if (!report_storm(&inquest) && !report_fault_loop(&inquest)) {
		report_activity(&inquest);
		if (!report_stray(&inquest) && !report_unacknowledged(&inquest))
			inquest_last_exception(&inquest);
	}
	inquest_close(&inquest);
}
