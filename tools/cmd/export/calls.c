// SPDX-License-Identifier: GPL-2.0-only
/* The steps between two exits of the flow share the time between them evenly. */
#include "cmd/export/calls.h"

#include <inttypes.h>
#include <sys/param.h>

#include "cmd/export/locate.h"
#include "common/message.h"
#include "common/progress.h"

struct walk {
	struct exporter *exporter;
	const struct log_vcpu *vcpu;
	struct flow_decoder *decoder;
	struct locator locator;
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

/* The steps up to an exit, and the time that they share. */
struct interval {
	uint64_t first;
	uint64_t steps;
	uint64_t start;
	unsigned __int128 span;
};

static uint64_t time_of(const struct interval *interval, uint64_t position)
{
	return interval->start + interval->span * (position - interval->first) / interval->steps;
}

static void add_instructions(struct walk *walk, const struct interval *interval, unsigned int count)
{
	uint64_t *total = &walk->stack.calls[walk->stack.depth - 1].instructions;

	if (in_scope(walk, walk->time) && in_scope(walk, interval->start + interval->span)) {
		*total += count;
		return;
	}
	for (unsigned int i = 0; i < count; i++)
		*total += in_scope(walk, time_of(interval, walk->position + i));
}

static void add_gap(struct walk *walk)
{
	struct exporter *exporter = walk->exporter;

	walk->gaps++;
	if (exporter->format->hole && in_scope(walk, walk->time))
		exporter->format->hole(exporter,
				       label("gap in the flow of vCPU %u", walk->vcpu->number).text,
				       walk->time);
}

static int take_step(struct walk *walk, const struct interval *interval)
{
	struct flow_step step;

	walk->time = time_of(interval, walk->position);
	if (flow_decoder_next_stretch(walk->decoder, &step) <= 0 ||
	    call_tree_add(walk->tree, &step) || follow_tree(walk))
		return -1;
	if (step.kind == STEP_STRETCH && walk->stack.depth)
		add_instructions(walk, interval, step.stretch.count);
	if (step.kind == STEP_GAP)
		add_gap(walk);
	walk->position += step.kind == STEP_STRETCH ? step.stretch.count : 1;
	locator_show_progress(&walk->locator);
	return 0;
}

/* Takes the steps up to this one, which end by that time. */
static int walk_to(struct walk *walk, uint64_t step, uint64_t time)
{
	const struct interval interval = { walk->position, step - walk->position, walk->time,
					   time - MIN(walk->time, time) };

	while (walk->position < step)
		if (take_step(walk, &interval))
			return -1;
	walk->time = interval.start + interval.span;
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
static int walk_all(struct walk *walk)
{
	bool after_flow_exit = false;
	uint64_t step, end = 0;
	struct vm_exit exit;
	int result;

	while ((result = locator_next(&walk->locator, &exit, &step)) > 0) {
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
				      FILE *exits)
{
	struct flow_decoder *decoder = flow_decoder_new(source);
	struct walk walk = { .exporter = exporter,
			     .decoder = decoder,
			     .locator = { .decoder = flow_decoder_new(source),
					  .follower = decoder,
					  .exits = exits,
					  .owner = flow_owner_of(source->log, source->vcpu) },
			     .tree = call_tree_new(&exporter->places.symbols) };
	bool failed = !decoder || !walk.locator.decoder || !walk.tree || walk_all(&walk);

	if (walk.tree)
		call_tree_free(walk.tree);
	flow_decoder_free(walk.decoder);
	flow_decoder_free(walk.locator.decoder);
	if (failed)
		return READ_FAILED;
	if (walk.gaps)
		message("gaps in the flow of vCPU %u: %" PRIu64, source->vcpu, walk.gaps);
	return walk.gaps ? READ_WITH_HOLES : READ_WHOLE;
}

enum reader_status export_with_calls(struct exporter *exporter, FILE *exits, unsigned int vcpu)
{
	enum reader_status status = READ_FAILED;
	struct flow_source source;

	rewind(exits);
	if (!flow_source_open(&source, &exporter->reader->recording, vcpu)) {
		source.log = &exporter->reader->recording;
		progress_begin("decoding the flow", 2 * source.trace.size,
			       exporter->format->output);
		status = walk_source(exporter, &source, exits);
		progress_end();
	}
	flow_source_close(&source);
	return status;
}
