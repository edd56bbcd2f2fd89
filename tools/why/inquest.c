// SPDX-License-Identifier: GPL-2.0-only
#include "why/inquest.h"

#include <asm/vmx.h>
#include <inttypes.h>
#include <sys/param.h>

/* Stopping a guest takes a moment, in which it does nothing. */
#define STOPPING_NS 10000000

uint64_t inquest_linear(const struct inquest *inquest, struct code_pointer at)
{
	if (at.base)
		return (uint32_t)(at.base + at.rip);
	if (inquest->history->has_bases || !inquest->cpu)
		return at.rip;
	return cpu_linear(inquest->cpu, ZYDIS_REGISTER_CS, at.rip);
}

struct inquest inquest_open(json_t *report, const struct evidence *evidence,
			    const struct witness *witness, const char *title)
{
	const struct exit_sample *last = history_exit(&witness->history, 0);
	uint64_t time = witness->history.shut_down ? last->time : evidence->end_time;
	struct inquest inquest = {
		.evidence = evidence,
		.witness = witness,
		.history = &witness->history,
		.cpu = witness->has_state ? &witness->cpu : NULL,
		.section = report_section(report, witness->vcpu,
					  label("%s on vCPU %u after %s", title, witness->vcpu,
						duration_label(time - evidence->start_time).text)),
	};

	inquest.code = inquest.cpu ?: evidence->image;
	inquest.address = witness_address(witness);

	/* HLT and a write to a port are over, and RIP is behind them. */
	if ((witness->activity == ACTIVITY_HALTED && last->reason == EXIT_REASON_HLT) ||
	    (evidence->ending == ENDING_RESET && last->has_port))
		inquest.address = inquest_linear(&inquest, last->at);
	json_object_set_new(inquest.section.object, "address",
			    json_sprintf("0x%" PRIx64, inquest.address));
	return inquest;
}

void inquest_close(const struct inquest *inquest)
{
	const struct witness *witness = inquest->witness;

	path_report(&witness->path, &inquest->evidence->source, inquest->address, inquest->section);
	if (!inquest->cpu)
		section_line(
			inquest->section, SEEN, "Missing",
			"the recording lacks the guest's memory of that moment, so this is from the log %s",
			witness->trail.usable ? "and the flow" : "alone");
	if (witness->gaps)
		section_line(inquest->section, SEEN, "Missing", "%s",
			     witness->trail.usable ?
				     "the flow has gaps, so only its end was used" :
				     "the flow is damaged or has gaps, and was not used");
	if (inquest->evidence->reader->lost_records)
		section_line(inquest->section, SEEN, "Missing",
			     "the log lost %" PRIu64
			     " records, so what it shows may not be the end",
			     inquest->evidence->reader->lost_records);
}

bool inquest_is_over(const struct inquest *inquest, uint64_t first, uint64_t last)
{
	return inquest->evidence->end_time - last > MAX(last - first, STOPPING_NS);
}

struct label inquest_place(const struct inquest *inquest, uint64_t address)
{
	return source_place(&inquest->evidence->source, address);
}

struct label inquest_code(const struct inquest *inquest, uint64_t address)
{
	struct label place = inquest_place(inquest, address);
	struct instruction instruction;

	if (!inquest->cpu ||
	    (!cpu_decode(inquest->cpu, address, &instruction) && !instruction.fetched))
		return place;
	return label("%s   %s", place.text, instruction_text(&instruction).text);
}

void inquest_last_exception(const struct inquest *inquest)
{
	const struct taken_fault *taken = inquest->history->faults;
	const struct fault *fault = chain_fault(&taken->chain);
	struct label address = {}, fate = label("it went to the guest's handler");

	if (!fault)
		return;
	if (fault->has_address)
		address = label(" for address %#" PRIx64, fault->address);
	if (fault != chain_last(&taken->chain))
		fate = label("it could not be delivered, and the handler of %s ran instead",
			     fault_name(chain_last(&taken->chain)).text);
	section_line(inquest->section, SEEN, "Last fault", "%s%s at %s, after %s; %s",
		     fault_label(fault).text, address.text,
		     inquest_place(inquest, inquest_linear(inquest, taken->at)).text,
		     duration_label(taken->time - inquest->evidence->start_time).text, fate.text);
}
