// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/selftest/compare.h"

#include <inttypes.h>
#include <string.h>

#include "flow/disassembly.h"

struct side {
	struct flow_decoder *decoder;
	struct flow_step step;
	int status; /* of flow_decoder_next() */
};

static bool same_step(const struct flow_step *a, const struct flow_step *b)
{
	if (a->kind != b->kind)
		return false;
	if (a->kind == STEP_INTERRUPT)
		return a->interrupt.from == b->interrupt.from && a->interrupt.to == b->interrupt.to;
	return a->kind == STEP_INSTRUCTION && a->instruction.address == b->instruction.address &&
	       a->instruction.size == b->instruction.size &&
	       !memcmp(a->instruction.bytes, b->instruction.bytes, a->instruction.size);
}

static void print_side(const char *name, const struct side *side, FILE *out)
{
	const struct flow_step *step = &side->step;

	fprintf(out, "  %s: ", name);
	if (!side->status)
		fputs("the end", out);
	else if (step->kind == STEP_INSTRUCTION)
		fprintf(out, "0x%" PRIx64 ": %s", step->instruction.address,
			disassembly_label(&step->instruction, &(struct places){}).text);
	else if (step->kind == STEP_INTERRUPT)
		fprintf(out, "an interrupt from 0x%" PRIx64 " to 0x%" PRIx64, step->interrupt.from,
			step->interrupt.to);
	else if (step->kind == STEP_GAP)
		flow_gap_print(&step->gap, &(struct symbols){}, out);
	else
		fputs("tracing was turned off", out);
	putc('\n', out);
}

static int compare_sides(const struct named_flow flows[2], struct side sides[2], FILE *out)
{
	uint64_t instructions = 0, interrupts = 0;

	for (;;) {
		for (int i = 0; i < 2; i++) {
			sides[i].status = flow_decoder_next(sides[i].decoder, &sides[i].step);
			if (sides[i].status < 0)
				return -1;
		}
		if (!sides[0].status || !sides[1].status ||
		    !same_step(&sides[0].step, &sides[1].step))
			break;
		instructions += sides->step.kind == STEP_INSTRUCTION;
		interrupts += sides->step.kind == STEP_INTERRUPT;
	}
	if (instructions && !sides[0].status && !sides[1].status) {
		fprintf(out,
			"%s and %s agree on %" PRIu64 " instructions and %" PRIu64
			" interrupts and faults\n",
			flows[0].name, flows[1].name, instructions, interrupts);
		return 1;
	}
	fprintf(out, "the traces part after %" PRIu64 " instructions:\n", instructions);
	for (int i = 0; i < 2; i++)
		print_side(flows[i].name, &sides[i], out);
	return 0;
}

int flows_compare(const struct named_flow flows[2], FILE *out)
{
	struct side sides[2] = { { .decoder = flow_decoder_new(&flows[0].source) },
				 { .decoder = flow_decoder_new(&flows[1].source) } };
	int result = sides[0].decoder && sides[1].decoder ? compare_sides(flows, sides, out) : -1;

	for (int i = 0; i < 2; i++)
		flow_decoder_free(sides[i].decoder);
	return result;
}
