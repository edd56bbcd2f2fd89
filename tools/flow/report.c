// SPDX-License-Identifier: GPL-2.0-only
#include "flow/report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/digits.h"
#include "common/message.h"
#include "flow/call_print.h"
#include "flow/call_tree.h"
#include "flow/listing.h"
#include "flow/packets.h"

/* The part of a flow that is shown, and what it has held so far. */
struct window {
	struct flow_decoder *decoder;
	struct label name;
	uint64_t instructions;
	uint64_t last_address;
	int64_t gaps;
};

static int window_next(struct window *window, struct flow_step *step)
{
	int result = flow_decoder_next(window->decoder, step);

	if (result > 0 && step->kind == STEP_GAP)
		window->gaps++;
	if (result > 0 && step->kind == STEP_INSTRUCTION) {
		window->instructions++;
		window->last_address = step->instruction.address;
	}
	return result;
}

/* Opens a window after so many instructions. Returns how many there were, or -1. */
static int64_t window_open(struct window *window, const struct flow_source *source, uint64_t skip)
{
	struct window skipped = { .decoder = flow_decoder_new(source) };
	struct flow_step step;
	int result = 1;

	if (!skipped.decoder)
		return -1;
	while (result > 0 && skipped.instructions < skip)
		result = window_next(&skipped, &step);
	if (result < 0) {
		flow_decoder_free(skipped.decoder);
		return -1;
	}
	*window = (struct window){ .decoder = skipped.decoder,
				   .name = source->setup.unit == FLOW_UNIT_FOREIGN ?
						   label("the trace") :
						   label("vCPU %u", source->vcpu) };
	return (int64_t)skipped.instructions;
}

static int window_open_last(struct window *window, const struct flow_source *source, uint64_t last)
{
	struct flow_source bare = *source;
	int64_t total = 0;

	bare.log = NULL;
	if (last) {
		total = window_open(window, &bare, UINT64_MAX);
		if (total < 0)
			return -1;
		flow_decoder_free(window->decoder);
	}
	return window_open(window, source, total - MIN((uint64_t)total, last)) < 0 ? -1 : 0;
}

static void warn_of_gap(const struct flow_report *report, const struct window *window,
			const struct flow_gap *gap)
{
	/* So that the mark is in its place when both streams go to one terminal or file. */
	fflush(report->out);
	fprintf(stderr, "%s: after line %" PRIu64 ": ", program_invocation_short_name,
		window->instructions);
	flow_gap_print(gap, &report->places->symbols, stderr);
	putc('\n', stderr);
}

static void print_address(uint64_t address, FILE *out)
{
	char line[DIGITS_MAX + 1];
	char *end = &line[DIGITS_MAX];
	const char *start = digits_hex(end, address);

	*end++ = '\n';
	fwrite_unlocked(start, 1, end - start, out);
}

static int print_ips(const struct flow_report *report, struct window *window)
{
	struct flow_step step;
	int result;

	while ((result = window_next(window, &step)) > 0 && !ferror_unlocked(report->out)) {
		if (step.kind == STEP_INSTRUCTION)
			print_address(step.instruction.address, report->out);
		else if (step.kind == STEP_GAP)
			warn_of_gap(report, window, &step.gap);
	}
	fflush(report->out);
	if (window->gaps)
		message("gaps in the flow of %s: %" PRId64, window->name.text, window->gaps);
	return result < 0 ? -1 : 0;
}

static void print_summary(const struct flow_report *report, const struct window *window)
{
	fprintf(report->out, "%s: %" PRIu64 " instruction%s, %" PRId64 " gap%s", window->name.text,
		window->instructions, window->instructions == 1 ? "" : "s", window->gaps,
		window->gaps == 1 ? "" : "s");
	if (window->instructions) {
		fputs(", last at ", report->out);
		symbols_print(&report->places->symbols, window->last_address, report->out);
	}
	putc('\n', report->out);
}

static const struct call_node *build_tree(struct call_tree *tree, struct window *window)
{
	struct flow_step step;
	int result;

	while ((result = window_next(window, &step)) > 0)
		if (call_tree_add(tree, &step))
			return NULL;
	return result ? NULL : call_tree_finish(tree);
}

static int print_calls(const struct flow_report *report, struct window *window)
{
	struct call_tree *tree = call_tree_new(&report->places->symbols);
	const struct call_node *root;

	if (!tree)
		return -1;
	root = build_tree(tree, window);
	if (root) {
		call_print(root, &report->places->symbols, report->out);
		print_summary(report, window);
	}
	call_tree_free(tree);
	return root ? 0 : -1;
}

static int print_insns(const struct flow_report *report, struct window *window)
{
	struct listing *listing = listing_new(report->places, report->out);
	struct flow_step step;
	int result;

	if (!listing)
		return -1;
	while ((result = window_next(window, &step)) > 0 && !ferror_unlocked(report->out))
		listing_add(listing, &step);
	free(listing);
	if (result < 0)
		return -1;
	print_summary(report, window);
	return 0;
}

int64_t flow_report_print(const struct flow_report *report, const struct flow_source *source)
{
	struct window window;
	int result;

	if (source->start_offset && !report->last && report->view != VIEW_IPS)
		fprintf(report->out,
			"--- the flight recorder overwrote the first %" PRIu64
			" bytes of the trace\n",
			source->start_offset);
	if (report->view == VIEW_PACKETS)
		return flow_packets_print(report, source);
	if (window_open_last(&window, source, report->last))
		return -1;
	if (report->view == VIEW_IPS)
		result = print_ips(report, &window);
	else if (report->view == VIEW_INSNS)
		result = print_insns(report, &window);
	else
		result = print_calls(report, &window);
	flow_decoder_free(window.decoder);
	return result ? -1 : window.gaps;
}
