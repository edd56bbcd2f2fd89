// SPDX-License-Identifier: GPL-2.0-only
#include "why/command.h"

#include <string.h>

#include "common/message.h"
#include "common/options.h"
#include "recording/symbols_check.h"
#include "why/inquest.h"

static const char help[] =
	"Usage: ptvisor why [OPTION]... REC\n"
	"Says why the recorded guest crashed or hung.\n"
	"\n"
	"  --json              print JSON\n"
	"  --symbols FILE      take the names from this file, not from the recording\n"
	"  --symbols-offset N  with --symbols: how far from there the code ran, as 0xHEX or -0xHEX\n"
	"\n"
	"Exit status: 0, or 1 if the recording has holes, or 2 on an error.\n"
	"\n"
	"Examples:\n"
	"  ptvisor why ptvisor.rec\n"
	"  ptvisor why --symbols vmlinux --symbols-offset 0x1c000000 ptvisor.rec\n";

enum form {
	FORM_TEXT,
	FORM_JSON,
	FORM_FINDINGS, /* text, but nothing if all went well */
};

struct why_options {
	enum form form;
	const char *symbols; /* or NULL */
	uint64_t offset;
};

static bool report_shutdowns(json_t *report, const struct evidence *evidence)
{
	bool found = false;

	for (unsigned int vcpu = 0; vcpu < EVIDENCE_MAX_VCPUS; vcpu++) {
		const struct witness *witness = evidence->witnesses[vcpu];

		if (witness &&
		    (witness->history.shut_down ||
		     (evidence->ending == ENDING_TRIPLE_FAULT && evidence->ended_by == vcpu))) {
			report_triple_fault(report, evidence, witness);
			found = true;
		}
	}
	return found;
}

/* Without an outcome of its own, a guest was stopped unless it asked to be. */
static bool was_stopped(const struct evidence *evidence)
{
	if (strcmp(evidence->outcome, "command-ended") != 0 &&
	    strcmp(evidence->outcome, "unknown") != 0)
		return !strcmp(evidence->outcome, "hung");
	for (unsigned int vcpu = 0; vcpu < EVIDENCE_MAX_VCPUS; vcpu++)
		if (evidence->witnesses[vcpu] &&
		    evidence->witnesses[vcpu]->history.asked_for_power_off)
			return false;
	return true;
}

static bool ended_well(const struct evidence *evidence)
{
	for (unsigned int vcpu = 0; vcpu < EVIDENCE_MAX_VCPUS; vcpu++)
		if (evidence->witnesses[vcpu] && evidence->witnesses[vcpu]->history.shut_down)
			return false;
	return evidence->ending == ENDING_UNKNOWN && !was_stopped(evidence);
}

static void investigate(json_t *report, const struct evidence *evidence)
{
	const struct witness *last = evidence->ended_by < EVIDENCE_MAX_VCPUS ?
					     evidence->witnesses[evidence->ended_by] :
					     NULL;

	if (report_shutdowns(report, evidence))
		return;
	if (last && evidence->ending == ENDING_RESET)
		report_reset(report, evidence, last);
	else if (last && evidence->ending == ENDING_STUCK)
		report_stuck(report, evidence, last);
	else if (was_stopped(evidence))
		for (unsigned int vcpu = 0; vcpu < EVIDENCE_MAX_VCPUS; vcpu++)
			if (evidence->witnesses[vcpu])
				report_hang(report, evidence, evidence->witnesses[vcpu]);
}

static void print(const json_t *report, const char *outcome, enum form form, FILE *out)
{
	if (form == FORM_JSON) {
		json_dumpf(report, out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		fputc('\n', out);
	} else if (json_array_size(json_object_get(report, "vcpus"))) {
		report_print(report, out);
	} else if (form == FORM_TEXT) {
		fputs("No triple fault or hang to explain; the outcome is \"", out);
		put_text(out, outcome);
		fputs("\"\n", out);
	}
}

static enum reader_status explain(const char *path, const struct symbols *symbols, enum form form,
				  FILE *out)
{
	json_auto_t *report = NULL;
	struct evidence evidence;

	if (!evidence_load(&evidence, path, symbols)) {
		report = report_new(evidence.outcome);
		if (!report)
			message("out of memory");
	}
	if (report) {
		/* The end of a run that went well is not held up for its flow. */
		if (form != FORM_FINDINGS || !ended_well(&evidence))
			evidence_trace(&evidence);
		investigate(report, &evidence);
		print(report, evidence.outcome, form, out);
	}
	return worse(evidence_free(&evidence), report ? READ_WHOLE : READ_FAILED);
}

void why_print(const char *recording, FILE *out)
{
	explain(recording, NULL, FORM_FINDINGS, out);
}

static int take_option(struct why_options *options, int option)
{
	switch (option) {
	case 'j':
		options->form = FORM_JSON;
		return 0;
	case 's':
		options->symbols = optarg;
		return 0;
	case 'o':
		return symbols_parse_offset(optarg, &options->offset);
	default:
		return -1;
	}
}

static enum reader_status why(const char *path, const struct why_options *options)
{
	struct symbols symbols;
	struct folder folder;

	if (!options->symbols && options->offset) {
		message("--symbols-offset needs --symbols");
		return READ_FAILED;
	}
	if (!options->symbols)
		return explain(path, NULL, options->form, stdout);
	if (symbols_open(&symbols, options->symbols))
		return READ_FAILED;
	symbols_move(&symbols, options->offset);
	if (folder_open(&folder, path)) {
		symbols_free(&symbols);
		return READ_FAILED;
	}
	if (symbols_check_recording(&symbols, options->symbols, &folder))
		symbols_free(&symbols);
	folder_close(&folder);
	return explain(path, &symbols, options->form, stdout);
}

int cmd_why(int argc, char **argv)
{
	static const struct option names[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "symbols", required_argument, NULL, 's' },
		{ "symbols-offset", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct why_options options = { .form = FORM_TEXT };
	int option;

	while ((option = option_next(argc, argv, "h", names)) != -1) {
		if (option == 'h')
			return print_help(help);
		if (take_option(&options, option))
			return READ_FAILED;
	}
	if (optind != argc - 1) {
		message("why takes one recording; 'ptvisor why --help' has an example");
		return READ_FAILED;
	}
	return reader_finish(why(argv[optind], &options));
}
