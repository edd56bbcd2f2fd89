// SPDX-License-Identifier: GPL-2.0-only
/* The steps between two exits of the flow share the time between them evenly. */
#include "export/calls.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/message.h"
#include "export/locate.h"

struct walk {
	struct exporter *exporter;
	const struct log_vcpu *vcpu;
	struct flow_decoder *decoder;
	struct call_tree *tree;
	struct call_stack stack;
	uint64_t position;
	uint64_t time;
	uint64_t gaps;
};

static bool in_scope(const struct walk *walk, uint64_t time)
{
	return scope_has(&walk->exporter->scope, walk->exporter->reader, walk->vcpu->pid,
			 walk->vcpu->number, time);
}

static int end_calls(struct walk *walk, size_t depth)
{
	for (; walk->stack.depth > depth; walk->stack.depth--)
		if (walk->exporter->format->call(walk->exporter, walk->vcpu, &walk->stack,
						 walk->time))
			return -1;
	return 0;
}

static int follow_tree(struct walk *walk)
{
	struct call_stack *stack = &walk->stack;
	size_t depth = MIN(call_tree_open_calls(walk->tree), CALL_TREE_MAX_LEVEL);
	size_t same = MIN(depth, stack->depth);

	while (same && stack->calls[same - 1].address != call_tree_open_call(walk->tree, same - 1))
		same--;
	if (end_calls(walk, same))
		return -1;
	for (; stack->depth < depth; stack->depth++)
		stack->calls[stack->depth] = (struct open_call){ .address = call_tree_open_call(
									 walk->tree, stack->depth),
								 .start = walk->time };
	return 0;
}

static int take_step(struct walk *walk)
{
	const struct export_format *format = walk->exporter->format;
	struct flow_step step;

	if (flow_decoder_next(walk->decoder, &step) <= 0 || call_tree_add(walk->tree, &step) ||
	    follow_tree(walk))
		return -1;
	walk->position++;
	walk->gaps += step.kind == STEP_GAP;
	if (!in_scope(walk, walk->time))
		return 0;
	if (step.kind == STEP_INSTRUCTION && walk->stack.depth)
		walk->stack.calls[walk->stack.depth - 1].instructions++;
	if (step.kind == STEP_GAP && format->hole)
		format->hole(walk->exporter,
			     label("gap in the flow of vCPU %u", walk->vcpu->number).text,
			     walk->time);
	return 0;
}

/* Takes the steps up to this one, which end by that time. */
static int walk_to(struct walk *walk, uint64_t step, uint64_t time)
{
	uint64_t first = walk->position, start = walk->time;
	unsigned __int128 span = time - MIN(start, time);

	while (walk->position < step) {
		walk->time = start + span * (walk->position - first) / (step - first);
		if (take_step(walk))
			return -1;
	}
	walk->time = start + span;
	return 0;
}

static int pass_exit(struct walk *walk, const struct vm_exit *exit, uint64_t step)
{
	if (step) {
		/* The flow may begin long after the log. */
		if (!walk->position)
			walk->time = exit->start - exit->guest_time;
		if (walk_to(walk, step, exit->start))
			return -1;
		walk->time = MAX(walk->time, exit->start + exit->duration);
	}
	if (!in_scope(walk, exit->start))
		return 0;
	return walk->exporter->format->exit(walk->exporter, exit, &walk->stack,
					    step ? walk->stack.depth : 0);
}

/* The last steps end with the exit after the flow's last, or with the log if the flow has none. */
static int walk_all(struct walk *walk, struct locator *locator)
{
	bool after_flow_exit = false;
	uint64_t step, end = 0;
	struct vm_exit exit;
	int result;

	while ((result = locator_next(locator, &exit, &step)) > 0) {
		if (!walk->vcpu) {
			walk->vcpu = exit.vcpu;
			walk->time = exit.start - exit.guest_time;
		}
		if (pass_exit(walk, &exit, step))
			return -1;
		if (after_flow_exit || !walk->position)
			end = exit.start;
		after_flow_exit = step;
	}
	if (result || !walk->vcpu)
		return result;
	return walk_to(walk, step, end) ?: end_calls(walk, 0);
}

static enum reader_status walk_source(struct exporter *exporter, const struct flow_source *source,
				      FILE *exits, unsigned int vcpu)
{
	struct locator locator = { .decoder = flow_decoder_new(source),
				   .exits = exits,
				   .vcpu = vcpu };
	struct walk walk = { .exporter = exporter,
			     .decoder = flow_decoder_new(source),
			     .tree = call_tree_new(&exporter->places.symbols) };
	bool failed = !locator.decoder || !walk.decoder || !walk.tree || walk_all(&walk, &locator);

	if (walk.tree)
		call_tree_free(walk.tree);
	if (walk.decoder)
		flow_decoder_free(walk.decoder);
	if (locator.decoder)
		flow_decoder_free(locator.decoder);
	if (failed)
		return READ_FAILED;
	if (walk.gaps)
		message("gaps in the flow of vCPU %u: %" PRIu64, vcpu, walk.gaps);
	return walk.gaps ? READ_WITH_HOLES : READ_WHOLE;
}

enum reader_status export_with_calls(struct exporter *exporter, FILE *exits, unsigned int vcpu)
{
	enum reader_status status = READ_FAILED;
	struct flow_source source;

	rewind(exits);
	if (!flow_source_open(&source, &exporter->reader->recording, vcpu)) {
		source.log = &exporter->reader->recording;
		status = walk_source(exporter, &source, exits, vcpu);
	}
	flow_source_close(&source);
	return status;
}
