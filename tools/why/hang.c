// SPDX-License-Identifier: GPL-2.0-only
/* What a vCPU was doing when the guest was stopped from outside. */
#include <asm/vmx.h>
#include <inttypes.h>
#include <sys/param.h>

#include "names/devices.h"
#include "why/inquest.h"

/* Exits this close to each other count as one place, and so many of them there as a loop. */
#define LOOP_REACH_BYTES 256
#define LOOP_MIN_PERCENT 90
#define LOOP_MIN_SAMPLES 3
#define FAULT_LOOP_MIN_TIMES 16

struct hot_spot {
	const struct exit_sample *exit;
	unsigned int hits;
	unsigned int samples;
};

static bool is_near(uint64_t a, uint64_t b)
{
	return a - b + LOOP_REACH_BYTES <= 2ULL * LOOP_REACH_BYTES;
}

/* The host's interrupts sample even a loop that causes no exit. Start-up is left out. */
static struct hot_spot find_hot_spot(const struct inquest *inquest)
{
	const struct evidence *evidence = inquest->evidence;
	const struct history *history = inquest->history;
	uint64_t since = evidence->start_time + (evidence->end_time - evidence->start_time) / 2;
	struct hot_spot best = {};

	while (best.samples < MIN(history->exits, HISTORY_RECENT) &&
	       history_exit(history, best.samples)->time >= since)
		best.samples++;
	for (unsigned int i = 0; i < best.samples; i++) {
		const struct exit_sample *exit = history_exit(history, i);
		unsigned int hits = 0;

		for (unsigned int j = 0; j < best.samples; j++)
			hits += is_near(exit->rip, history_exit(history, j)->rip);
		if (!best.exit || hits > best.hits ||
		    (hits == best.hits && exit->has_port && !best.exit->has_port)) {
			best.exit = exit;
			best.hits = hits;
		}
	}
	return best;
}

static const char *interrupts_note(const struct inquest *inquest)
{
	if (!inquest->cpu)
		return "";
	return inquest->cpu->regs.rflags & X86_EFLAGS_IF ? "; interrupts are on" :
							   "; interrupts are off";
}

static void report_polling(const struct inquest *inquest, const struct exit_sample *exit)
{
	struct label name = port_label(exit->port, exit->port_written);

	if (exit->has_port)
		section_line(inquest->section, SEEN, "Port",
			     "it keeps %s port %#x%s%s; the last value was %#x",
			     exit->port_written ? "writing" : "reading", exit->port,
			     name.text[0] ? ", " : "", name.text, exit->port_value);
}

static void report_samples(const struct inquest *inquest, const struct hot_spot *spot, bool spins)
{
	struct label place = inquest_place(inquest, inquest_linear(inquest, spot->exit->rip));

	section_line(inquest->section, SEEN, "Samples", "%u of its last %u exits are %s%s%s",
		     spot->hits, spot->samples, spins ? "there" : "near ", spins ? "" : place.text,
		     interrupts_note(inquest));
}

static void report_activity(const struct inquest *inquest)
{
	struct hot_spot spot = find_hot_spot(inquest);
	bool spins = spot.samples >= LOOP_MIN_SAMPLES &&
		     spot.hits * 100 >= spot.samples * LOOP_MIN_PERCENT;
	uint64_t address = spins ? inquest_linear(inquest, spot.exit->rip) : inquest->address;

	if (spins && is_near(address, inquest->address))
		address = inquest->address;
	section_line(inquest->section, spins ? DEDUCED : SEEN, spins ? "Spinning at" : "Running at",
		     "%s", inquest_code(inquest, address).text);
	if (spot.exit)
		report_samples(inquest, &spot, spins);
	if (spins)
		report_polling(inquest, spot.exit);
	section_conclude(inquest->section, spins ? "spinning" : "running", CULPRIT_UNKNOWN);
}

static bool report_fault_loop(const struct inquest *inquest)
{
	const struct history *history = inquest->history;
	unsigned int oldest = MIN(history->exits, HISTORY_RECENT) - 1;
	uint8_t vector = history->exception.fault.vector;

	if (vector == VECTOR_DB || vector == VECTOR_BP || vector == VECTOR_OF)
		return false; /* A trap is over when it is taken. */
	if (history->exception.times < FAULT_LOOP_MIN_TIMES ||
	    history->exception.time < history_exit(history, oldest)->time ||
	    history->exception.time <
		    inquest->evidence->start_time / 2 + inquest->evidence->end_time / 2)
		return false;
	section_line(inquest->section, SEEN, "Faulting at", "%s",
		     inquest_code(inquest, inquest_linear(inquest, history->exception.rip)).text);
	section_line(inquest->section, GUESSED, "Because",
		     "the same %s has come %" PRIu64
		     " times in a row: probably its handler does not remove the cause",
		     fault_label(&history->exception.fault).text, history->exception.times);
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
		section_line(
			inquest->section, DEDUCED, "Because",
			"interrupts are off: a deliberate stop, which only an NMI or INIT ends");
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
