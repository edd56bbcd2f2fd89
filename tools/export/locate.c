// SPDX-License-Identifier: GPL-2.0-only
#include "export/locate.h"

#include <stdlib.h>

#include "common/message.h"

/* Exits at any more addresses get no place. */
#define MAX_SITES 65536

/* How an exit shows in the flow. */
enum trace_of_exit {
	AS_INSTRUCTION,
	AS_FAULT,
	AS_NOTHING, /* it came before an instruction that then ran as if nothing had happened */
	TRACES,
};

struct site {
	uint64_t address; /* first, as the key */
	struct site_counts {
		uint64_t exits;
		uint64_t steps;
	} whole[TRACES], so_far[TRACES];
};

struct locator {
	FILE *exits;
	unsigned int vcpu;
	struct set sites;
	struct flow_decoder *decoder;
	uint64_t position;
	uint64_t steps;
	bool has_gaps;
	const struct site *at; /* that of the last step, or NULL */
};

static int compare_addresses(const void *left, const void *right)
{
	return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

static enum trace_of_exit trace_of(const struct vm_exit *exit)
{
	switch (exit->cause.kind) {
	case CAUSE_EXCEPTION:
		return AS_FAULT;
	case CAUSE_NONE:
		return exit->class == EXIT_IDLE ? AS_INSTRUCTION : AS_NOTHING;
	case CAUSE_PAGING:
	case CAUSE_INTERRUPT:
		return AS_NOTHING;
	default:
		return AS_INSTRUCTION;
	}
}

static int read_exit(struct locator *locator, struct vm_exit *exit)
{
	while (fread(exit, sizeof(*exit), 1, locator->exits))
		if (exit->vcpu->number == locator->vcpu)
			return 1;
	return ferror(locator->exits) ? fail("cannot read a temporary file: %m") : 0;
}

static int read_step(struct locator *locator)
{
	struct flow_step step;
	int result = flow_decoder_next(locator->decoder, &step);
	struct site *site = NULL;

	if (result <= 0)
		return result;
	if (step.kind == STEP_INSTRUCTION)
		site = set_find(&locator->sites, &step.instruction.address);
	else if (step.kind == STEP_INTERRUPT)
		site = set_find(&locator->sites, &step.interrupt.from);
	if (site)
		site->so_far[step.kind == STEP_INTERRUPT ? AS_FAULT : AS_INSTRUCTION].steps++;
	locator->has_gaps |= step.kind == STEP_GAP;
	locator->position++;
	locator->at = site;
	return 1;
}

static int count_exits(struct locator *locator, struct vm_exit *last)
{
	struct vm_exit exit;
	int result;

	rewind(locator->exits);
	while ((result = read_exit(locator, &exit)) > 0) {
		struct site *site = set_find(&locator->sites, &exit.rip);

		*last = exit;
		if (!site && locator->sites.count == MAX_SITES)
			continue;
		site = site ?: set_add(&locator->sites, &(struct site){ .address = exit.rip });
		if (!site)
			return -1;
		site->so_far[trace_of(&exit)].exits++;
	}
	return result;
}

static int count_steps(struct locator *locator, const struct flow_source *source)
{
	int result;

	locator->decoder = flow_decoder_new(source);
	if (!locator->decoder)
		return -1;
	while ((result = read_step(locator)) > 0)
		continue;
	flow_decoder_free(locator->decoder);
	locator->decoder = NULL;
	return result;
}

/* The instruction that ended the guest may never have completed. */
static void excuse_last_exit(struct locator *locator, const struct vm_exit *last)
{
	struct site *site = set_find(&locator->sites, &last->rip);
	struct site_counts *counts = site ? &site->so_far[trace_of(last)] : NULL;

	if (counts && !last->timed && counts->exits == counts->steps + 1)
		counts->exits--;
}

static int survey(struct locator *locator, const struct flow_source *source)
{
	struct vm_exit last = {};

	if (count_exits(locator, &last) || count_steps(locator, source))
		return -1;
	excuse_last_exit(locator, &last);
	for (size_t i = 0; i < locator->sites.count; i++) {
		struct site *site = locator->sites.items[i];

		for (enum trace_of_exit trace = 0; trace < TRACES; trace++) {
			site->whole[trace] = site->so_far[trace];
			site->so_far[trace] = (struct site_counts){};
		}
	}
	locator->steps = locator->position;
	locator->position = 0;
	rewind(locator->exits);
	locator->decoder = flow_decoder_new(source);
	return locator->decoder ? 0 : -1;
}

struct locator *locator_new(const struct flow_source *source, FILE *exits, unsigned int vcpu)
{
	struct locator *locator = malloc(sizeof(*locator));

	if (!locator) {
		message("out of memory");
		return NULL;
	}
	*locator = (struct locator){ .exits = exits,
				     .vcpu = vcpu,
				     .sites = SET_OF(struct site, compare_addresses) };
	if (survey(locator, source)) {
		locator_free(locator);
		return NULL;
	}
	return locator;
}

void locator_free(struct locator *locator)
{
	if (locator->decoder)
		flow_decoder_free(locator->decoder);
	set_free(&locator->sites);
	free(locator);
}

/* Which step of its kind at the site is the exit's, from 1; 0 if that is not certain. */
static uint64_t ordinal_of(const struct locator *locator, struct site *site,
			   enum trace_of_exit *trace)
{
	const struct site_counts *whole = site->whole;
	uint64_t ordinal = ++site->so_far[*trace].exits;

	if (whole[*trace].exits == whole[*trace].steps)
		return ordinal <= whole[*trace].steps ? ordinal : 0;
	*trace = AS_INSTRUCTION;
	return whole[AS_INSTRUCTION].steps == 1 && !whole[AS_FAULT].steps && !locator->has_gaps;
}

int locator_next(struct locator *locator, struct vm_exit *exit, struct exit_place *place)
{
	int result = read_exit(locator, exit);
	struct site *site = result > 0 ? set_find(&locator->sites, &exit->rip) : NULL;
	enum trace_of_exit trace;
	uint64_t ordinal;

	*place = (struct exit_place){};
	if (!site)
		return result;
	trace = trace_of(exit);
	ordinal = ordinal_of(locator, site, &trace);
	while (result > 0 && site->so_far[trace].steps < ordinal)
		result = read_step(locator);
	if (ordinal && site->so_far[trace].steps == ordinal && locator->at == site)
		*place = (struct exit_place){ locator->position, trace == AS_FAULT };
	return result < 0 ? -1 : 1;
}

uint64_t locator_steps(const struct locator *locator)
{
	return locator->steps;
}
