// SPDX-License-Identifier: GPL-2.0-only
/* Whether a vCPU that was running only waits in a loop. */
#include <asm/vmx.h>
#include <sys/param.h>

#include "names/devices.h"
#include "why/inquest.h"
#include "why/loop.h"

#define NEAR_BYTES 256
#define LOOP_MIN_PERCENT 90
#define LOOP_MIN_SAMPLES 3
#define SAMPLED_INTERRUPTS 16

struct sample {
	uint64_t address;
	unsigned int weight;
};

struct samples {
	const char *unit;
	struct sample list[MAX(TRAIL_RECENT, HISTORY_RECENT)];
	unsigned int count;
	unsigned int total; /* of the weights */
};

/* A loop, and how many of the samples are in it. */
struct stay {
	struct loop loop;
	bool guessed; /* the code is unknown, so the loop is only its one address */
	struct label change;
	const char *unit; /* NULL if it takes no samples, as there is no way out */
	unsigned int hits;
	unsigned int total;
};

static void add_sample(struct samples *samples, uint64_t address, unsigned int weight)
{
	samples->list[samples->count++] = (struct sample){ address, weight };
	samples->total += weight;
}

/* How many of the last exits tell of the present. The tracer's own exits are not in the log. */
static unsigned int recent_exits(const struct inquest *inquest)
{
	const struct evidence *evidence = inquest->evidence;
	const struct history *history = inquest->history;
	uint64_t since = evidence->start_time + (evidence->end_time - evidence->start_time) / 2;
	unsigned int count = 0;

	while (count < MIN(history->exits, HISTORY_RECENT) &&
	       history_exit(history, count)->time >= since)
		count++;
	if (count && history->in_guest &&
	    inquest_is_over(inquest, history_exit(history, count - 1)->time,
			    history_exit(history, 0)->time))
		return 0;
	return count;
}

/* Such an exit comes at a moment that the guest did not choose. */
static bool is_by_timer(const struct exit_sample *exit)
{
	return exit->reason == EXIT_REASON_EXTERNAL_INTERRUPT ||
	       exit->reason == EXIT_REASON_PREEMPTION_TIMER;
}

static void sample_exits(struct samples *samples, const struct inquest *inquest, bool only_timers)
{
	*samples =
		(struct samples){ .unit = only_timers ? "exits for the host's timers" : "exits" };
	for (unsigned int age = 0, count = recent_exits(inquest); age < count; age++) {
		const struct exit_sample *exit = history_exit(inquest->history, age);

		if (!only_timers || is_by_timer(exit))
			add_sample(samples, inquest_linear(inquest, exit->at), 1);
	}
}

static void sample_interrupts(struct samples *samples, const struct inquest *inquest)
{
	const struct history *history = inquest->history;

	*samples = (struct samples){ .unit = "interrupts" };
	for (unsigned int age = 0; age < MIN(history->interrupts, SAMPLED_INTERRUPTS); age++)
		add_sample(samples, inquest_linear(inquest, history_interrupt(history, age)->at),
			   1);
}

static void sample_best(struct samples *samples, const struct inquest *inquest)
{
	const struct trail *trail = &inquest->witness->trail;

	if (!trail->stretches) {
		sample_exits(samples, inquest, false);
		return;
	}
	*samples = (struct samples){ .unit = "instructions" };
	for (size_t i = 0; i < MIN(trail->stretches, TRAIL_RECENT); i++)
		add_sample(samples, trail->recent[i].first, trail->recent[i].count);
}

static bool holds(struct stay *stay, const struct samples *samples)
{
	stay->unit = samples->unit;
	stay->total = samples->total;
	stay->hits = 0;
	for (const struct sample *one = samples->list; one < samples->list + samples->count; one++)
		stay->hits += loop_has(&stay->loop, one->address) ? one->weight : 0;
	return samples->count >= LOOP_MIN_SAMPLES &&
	       stay->hits * 100ULL >= (uint64_t)stay->total * LOOP_MIN_PERCENT;
}

/* Bochs holds the host's interrupts back until the guest turns its own on, always at one place. */
static bool is_spread(const struct samples *samples, const struct loop *loop)
{
	const struct sample *first = NULL;

	for (const struct sample *one = samples->list; one < samples->list + samples->count;
	     one++) {
		if (!loop_has(loop, one->address))
			continue;
		if (first && first->address != one->address)
			return true;
		first = one;
	}
	return false;
}

/* Whether all that the log shows at the instruction is a port that keeps giving the same value. */
static bool only_rereads(const struct inquest *inquest)
{
	const struct history *history = inquest->history;
	const struct exit_sample *seen = NULL;

	for (unsigned int age = 0, count = recent_exits(inquest); age < count; age++) {
		const struct exit_sample *exit = history_exit(history, age);

		if (inquest_linear(inquest, exit->at) != inquest->address || is_by_timer(exit))
			continue;
		if (!exit->has_port || exit->port_written ||
		    (seen && seen->port_value != exit->port_value))
			return false;
		seen = exit;
	}
	return true;
}

static bool interrupts_are_off(const struct inquest *inquest)
{
	return inquest->cpu && !(inquest->cpu->regs.rflags & X86_EFLAGS_IF);
}

/* The path is NULL for an address at which the vCPU was only interrupted. */
static bool find_stay(struct stay *stay, const struct inquest *inquest, uint64_t address,
		      const struct path *path)
{
	struct instruction instruction;
	struct samples samples;

	*stay = (struct stay){};
	if (inquest->code && cpu_decode(inquest->code, address, &instruction)) {
		if (!loop_find(&stay->loop, inquest->code, address, path) || stay->loop.halts)
			return false;
		stay->change = loop_change(&stay->loop, inquest->code);
	} else if (only_rereads(inquest)) {
		*stay = (struct stay){ { { address }, 1, .has_exit = true }, .guessed = true };
	} else {
		return false;
	}

	sample_best(&samples, inquest);
	if (holds(stay, &samples))
		return true;
	/* The exits of interrupt handlers may outnumber those of a loop that takes all the time. */
	sample_exits(&samples, inquest, true);
	if (!inquest->witness->trail.stretches &&
	    (stay->loop.count == 1 || is_spread(&samples, &stay->loop)) && holds(stay, &samples))
		return true;
	stay->unit = NULL;

	/* The flow does not count the rounds of a REP, nor those of a loop with no way out. */
	if (stay->change.text[0])
		return stay->loop.count == 1;
	if (stay->loop.has_exit)
		return false;
	if (!inquest->history->interrupts ||
	    (path && interrupts_are_off(inquest) && !stay->loop.writes_if))
		return true;
	sample_interrupts(&samples, inquest);
	return holds(stay, &samples);
}

/* The vCPU may have been stopped in a handler, on its way back to the loop. */
static bool find_interrupted_stay(struct stay *stay, const struct inquest *inquest)
{
	const struct interrupt_sample *last = history_interrupt(inquest->history, 0);

	return inquest->history->interrupts && interrupts_are_off(inquest) &&
	       !inquest_is_over(inquest, last->time, last->time) &&
	       find_stay(stay, inquest, inquest_linear(inquest, last->at), NULL);
}

static const char *interrupts_note(const struct inquest *inquest)
{
	if (!inquest->cpu)
		return "";
	return interrupts_are_off(inquest) ? "; interrupts are off" : "; interrupts are on";
}

static void report_port(const struct inquest *inquest, const struct loop *loop)
{
	for (unsigned int age = 0, count = recent_exits(inquest); age < count; age++) {
		const struct exit_sample *exit = history_exit(inquest->history, age);
		struct label name;

		if (!exit->has_port || !loop_has(loop, inquest_linear(inquest, exit->at)))
			continue;
		name = port_label(exit->port, exit->port_written);
		section_line(inquest->section, SEEN, "Port",
			     "it keeps %s port %#x%s%s; the last value was %#x",
			     exit->port_written ? "writing" : "reading", exit->port,
			     name.text[0] ? ", " : "", name.text, exit->port_value);
		return;
	}
}

static void report_stay(const struct inquest *inquest, const struct stay *stay)
{
	struct label code = inquest_code(inquest, stay->loop.addresses[0]);
	bool works = stay->change.text[0];

	if (works)
		section_line(inquest->section, SEEN, "Running at", "%s", code.text);
	else
		section_line(inquest->section, stay->guessed ? GUESSED : DEDUCED, "Spinning at",
			     "%s%s", stay->guessed ? "probably " : "", code.text);
	if (stay->unit)
		section_line(inquest->section, SEEN, "Samples", "%u of its last %u %s are %s%s",
			     stay->hits, stay->total, stay->unit,
			     stay->guessed ? "there" : "in that loop", interrupts_note(inquest));
	if (works)
		section_line(inquest->section, DEDUCED, "Loop",
			     "each round changes %s, so it may be making progress",
			     stay->change.text);
	else if (!stay->loop.has_exit)
		section_line(inquest->section, DEDUCED, "Loop",
			     "it is parked: no branch leads out%s",
			     stay->unit ? "" : interrupts_note(inquest));
	report_port(inquest, &stay->loop);
	section_conclude(inquest->section, works ? "running" : "spinning", CULPRIT_UNKNOWN);
}

static void report_hot_spot(const struct inquest *inquest)
{
	const struct sample *best = NULL;
	struct samples samples;
	unsigned int most = 0;

	sample_best(&samples, inquest);
	for (const struct sample *one = samples.list; one < samples.list + samples.count; one++) {
		unsigned int hits = 0;

		for (unsigned int i = 0; i < samples.count; i++)
			if (one->address - samples.list[i].address + NEAR_BYTES <=
			    2ULL * NEAR_BYTES)
				hits += samples.list[i].weight;
		if (hits > most) {
			best = one;
			most = hits;
		}
	}
	if (best)
		section_line(inquest->section, SEEN, "Samples",
			     "%u of its last %u %s are near %s%s", most, samples.total,
			     samples.unit, inquest_place(inquest, best->address).text,
			     interrupts_note(inquest));
}

void report_activity(const struct inquest *inquest)
{
	struct stay stay;

	if (find_stay(&stay, inquest, inquest->address, &inquest->witness->path) ||
	    (find_interrupted_stay(&stay, inquest) && !stay.change.text[0])) {
		report_stay(inquest, &stay);
		return;
	}
	section_line(inquest->section, SEEN, "Running at", "%s",
		     inquest_code(inquest, inquest->address).text);
	report_hot_spot(inquest);
	section_conclude(inquest->section, "running", CULPRIT_UNKNOWN);
}
