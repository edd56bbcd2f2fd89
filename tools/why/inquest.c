// SPDX-License-Identifier: GPL-2.0-only
#include "why/inquest.h"

#include <asm/vmx.h>
#include <inttypes.h>

uint64_t inquest_linear(const struct inquest *inquest, uint64_t rip)
{
	return inquest->cpu ? cpu_linear(inquest->cpu, ZYDIS_REGISTER_CS, rip) : rip;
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

	inquest.address = inquest.cpu ? cpu_code_address(inquest.cpu) : last->rip;
	inquest.path = path_find(evidence, witness, inquest.address);

	/* HLT and a write to a port are over, and RIP is behind them. */
	if ((witness->activity == ACTIVITY_HALTED && last->reason == EXIT_REASON_HLT) ||
	    (evidence->ending == ENDING_RESET && last->has_port))
		inquest.address = inquest_linear(&inquest, last->rip);
	json_object_set_new(inquest.section.object, "address",
			    json_sprintf("0x%" PRIx64, inquest.address));
	return inquest;
}

void inquest_close(struct inquest *inquest)
{
	path_report(&inquest->path, &inquest->evidence->source, inquest->address, inquest->section);
	path_free(&inquest->path);
	if (!inquest->cpu)
		section_line(
			inquest->section, SEEN, "Missing",
			"the recording has no registers and memory of that moment, so this is from the log alone");
	if (inquest->evidence->reader->lost_records)
		section_line(
			inquest->section, SEEN, "Missing",
			"the log lost %" PRIu64
			" records, so what it shows may not be the end; try a larger --log-buffer",
			inquest->evidence->reader->lost_records);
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
	const struct history *history = inquest->history;
	const struct fault *fault = &history->exception.fault;
	struct label address = {};

	if (!history->exception.times)
		return;
	if (fault->has_address)
		address = label(" for address %#" PRIx64, fault->address);
	section_line(inquest->section, SEEN, "Last fault",
		     "%s%s at %s, after %s; it went to the guest's handler",
		     fault_label(fault).text, address.text,
		     inquest_place(inquest, inquest_linear(inquest, history->exception.rip)).text,
		     duration_label(history->exception.time - inquest->evidence->start_time).text);
}
