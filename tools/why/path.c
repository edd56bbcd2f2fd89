// SPDX-License-Identifier: GPL-2.0-only
#include "why/path.h"

#include <stdlib.h>
#include <string.h>

#include "common/progress.h"
#include "flow/call_tree.h"

#define MAX_CYCLE 4
#define MIN_FOLDED_TIMES 3
#define SHOWN_STEPS 8

/* Some calls in a row, and how often they come. */
struct step {
	size_t first;
	size_t length;
	size_t times;
};

bool path_append(struct path *path, uint64_t site)
{
	if (path->count == path->room) {
		size_t room = path->room ? 2 * path->room : 64;
		uint64_t *sites = room <= PATH_MAX_FRAMES ?
					  reallocarray(path->sites, room, sizeof(*sites)) :
					  NULL;

		if (!sites)
			return false;
		path->sites = sites;
		path->room = room;
	}
	path->sites[path->count++] = site;
	return true;
}

void path_free(struct path *path)
{
	free(path->sites);
	*path = (struct path){};
}

/* A filtered flow does not show what ran last. */
static bool flow_is_whole(const struct recording *recording)
{
	const struct ptv_flow_filter *filter = &recording->flow.filter;

	return !recording->cut_short && !filter->flags && !filter->ranges[0].kind;
}

/* The log knows a vCPU by its process and id, and the flow by a number that counts the VMs too. */
static bool find_stream(const struct recording *recording, const struct witness *witness,
			unsigned int *stream)
{
	for (unsigned int i = 0; i < recording->traces.count; i++) {
		*stream = recording->traces.numbers[i];
		if (*stream % VM_NUMBER_STEP == witness->vcpu &&
		    recording_pid(recording, *stream) == witness->pid)
			return true;
	}
	return false;
}

struct follower {
	struct call_tree *tree;
	struct path *path;
	bool has_last;
	uint64_t last; /* the address of the last step */
	uint64_t following;
	bool branches;
};

static bool follow(struct follower *follower, const struct flow_step *step)
{
	struct path *path = follower->path;
	bool interrupt = step->kind == STEP_INTERRUPT;
	const struct flow_instruction *last;
	uint64_t address;
	size_t open;

	if (call_tree_add(follower->tree, step))
		return false;
	if (step->kind == STEP_GAP) {
		path->count = 0;
		path->lacks_start = true;
		path->has_jump = follower->has_last = false;
		return true;
	}
	if (!interrupt && step->kind != STEP_STRETCH)
		return true;
	address = interrupt ? step->interrupt.from : step->stretch.first->address;
	last = interrupt ? NULL : flow_stretch_last(&step->stretch);
	if (follower->has_last && address != follower->following) {
		path->has_jump = true;
		path->jump_from = follower->last;
		path->jump_to = address;
	}

	/* The outermost call is where the flow starts, and has no site. */
	open = call_tree_open_calls(follower->tree) - 1;
	if (path->count > open)
		path->count = open;
	while (path->count < open)
		if (!path_append(path,
				 interrupt && path->count == open - 1 ? address : follower->last))
			return false;
	follower->has_last = true;
	follower->last = last ? last->address : address;
	follower->following = last ? last->address + last->size : address;
	follower->branches = !last || last->class != ptic_other;
	return true;
}

static bool follow_all(struct follower *follower, const struct flow_source *source, uint64_t end)
{
	const struct flow_instruction stopped = { .address = end, .size = 1, .class = ptic_other };
	const struct flow_step final = { .kind = STEP_STRETCH, .stretch = { &stopped, 1 } };
	struct flow_step step;
	struct flow_decoder *decoder = flow_decoder_new(source);
	int result;

	if (!decoder)
		return false;
	progress_begin("decoding the flow", source->trace.size, PROGRESS_PRINTS_AFTER);
	while ((result = flow_decoder_next_stretch(decoder, &step)) > 0 && follow(follower, &step))
		progress_update(flow_decoder_progress(decoder));
	progress_end();
	flow_decoder_free(decoder);
	if (result || !follower->has_last)
		return false;
	if (follower->last == end && !follower->branches)
		return true;
	return (follower->branches || follower->following == end) && follow(follower, &final);
}

static bool from_flow(struct path *path, const struct evidence *evidence,
		      const struct witness *witness, uint64_t end)
{
	const struct recording *recording = &evidence->reader->recording;
	struct follower follower = { .path = path };
	struct flow_source source;
	unsigned int stream;
	bool found;

	if (!flow_is_whole(recording) || witness->history.ran_again ||
	    !find_stream(recording, witness, &stream))
		return false;
	follower.tree = call_tree_new(&evidence->source.places.symbols);
	if (!follower.tree)
		return false;
	found = !flow_source_open(&source, recording, stream);
	path->lacks_start = source.start_offset;
	found = found && follow_all(&follower, &source, end);
	flow_source_close(&source);
	call_tree_free(follower.tree);
	return found;
}

struct path path_find(const struct evidence *evidence, const struct witness *witness,
		      uint64_t address)
{
	struct path path = { .basis = SEEN };

	if (!from_flow(&path, evidence, witness, address))
		path_free(&path);

	/* A flow that holds only the last moments may have no open call, and keeps its last jump. */
	if (!path.count && witness->has_state)
		path_unwind(&path, &evidence->source, &witness->cpu);
	return path;
}

/* The step that ends just before a site. */
static struct step step_before(const struct path *path, size_t end)
{
	for (size_t length = 1; length <= MAX_CYCLE && length <= end; length++) {
		struct step step = { end - length, length, 1 };

		for (; step.first >= length; step.first -= length, step.times++)
			if (memcmp(&path->sites[step.first - length], &path->sites[step.first],
				   length * sizeof(*path->sites)) != 0)
				break;
		if (step.times >= MIN_FOLDED_TIMES)
			return step;
	}
	return (struct step){ end - 1, 1, 1 };
}

static void print_step(const struct path *path, const struct source *source, struct step step,
		       FILE *out)
{
	fputs(step.length > 1 ? "[" : "", out);
	for (size_t i = 0; i < step.length; i++) {
		uint64_t site = path->sites[step.first + i];
		struct label line = source_line(source, site);

		fprintf(out, "%s%s", i ? " > " : "", source_function(source, site).text);
		if (line.text[0])
			fprintf(out, " (%s)", line.text);
	}
	fputs(step.length > 1 ? "]" : "", out);
	if (step.times > 1)
		fprintf(out, " x%zu", step.times);
	fputs(" > ", out);
}

void path_report(const struct path *path, const struct source *source, uint64_t address,
		 struct section section)
{
	static const char *const notes[] = { [SEEN] = "from the flow",
					     [DEDUCED] = "unwound from the stack",
					     [GUESSED] = "guessed from the stack" };
	struct step steps[SHOWN_STEPS];
	size_t shown = 0, end = path->count, size;
	char *text = NULL;
	FILE *out = path->count ? open_memstream(&text, &size) : NULL;

	if (!out)
		return;
	for (; end && shown < SHOWN_STEPS; end = steps[shown++].first)
		steps[shown] = step_before(path, end);
	if (end || path->lacks_start)
		fputs("... > ", out);
	while (shown--)
		print_step(path, source, steps[shown], out);
	if (!fclose(out))
		section_line(section, path->basis, "Path", "%s%s; %s", text,
			     source_function(source, address).text, notes[path->basis]);
	free(text);
}
