// SPDX-License-Identifier: GPL-2.0-only
/*
 * A stack of frames follows the guest's, and each frame counts into a node. A jump into another
 * function opens a tail frame, which the next such jump replaces and which ends with its caller.
 */
#include "flow/call_tree.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/message.h"

/* How many functions a cycle of calls may have and still be folded as recursion. */
#define MAX_RECURSION_CYCLE 8

/* How many frames one return can leave, as a longjmp does. It keeps the time linear. */
#define MAX_UNWIND 256

struct frame {
	struct call_node *node;
	enum node_kind kind; /* not the node's, if the frame was too deep for one of its own */
	bool counted; /* in node->nested */
	uint64_t return_address;
};

struct call_tree {
	const struct symbols *symbols;
	const struct symbol *recent; /* the last that was found; most jumps stay in it */
	struct call_node *root;
	struct frame *frames; /* the first is the root's */
	size_t depth;
	size_t room;

	/* Where it led shows only with the next step. Its class is ptic_error if there is none. */
	struct flow_instruction last;
};

static bool is_far(enum node_kind kind)
{
	return kind == NODE_FAR_CALL || kind == NODE_INTERRUPT;
}

static bool is_called(enum node_kind kind)
{
	return kind == NODE_CALL || is_far(kind);
}

static struct frame *top(const struct call_tree *tree)
{
	return &tree->frames[tree->depth - 1];
}

/* A handler that calls a function which it interrupted is not recursion. */
static struct call_node *find_open(struct call_node *node, enum node_kind kind, uint64_t address)
{
	for (int i = 0; node && i < MAX_RECURSION_CYCLE; i++, node = node->parent) {
		if (node->kind == kind && node->address == address)
			return node;
		if (node->kind == NODE_INTERRUPT)
			break;
	}
	return NULL;
}

static int make_room(struct call_tree *tree)
{
	size_t room = 2 * tree->room + 16;
	struct frame *frames = reallocarray(tree->frames, room, sizeof(*frames));

	if (!frames)
		return fail("out of memory");
	tree->frames = frames;
	tree->room = room;
	return 0;
}

static int push(struct call_tree *tree, enum node_kind kind, uint64_t to, uint64_t return_address)
{
	struct call_node *caller = top(tree)->node;
	struct call_node *node = is_called(kind) ? find_open(caller, kind, to) : NULL;
	bool counted = true;

	if (tree->depth == tree->room && make_room(tree))
		return -1;
	if (node) {
		node->times++;
		node->nested++;
		node->recursion = MAX(node->recursion, node->nested);
	} else if (caller->level >= CALL_TREE_MAX_LEVEL) {
		node = caller;
		node->has_hidden_calls = true;
		counted = false;
	} else {
		node = call_node_new(caller, kind, to);
		if (!node)
			return -1;
		node->interrupt.from = return_address;
	}
	tree->frames[tree->depth++] = (struct frame){ node, kind, counted, return_address };
	return 0;
}

static int pop_to(struct call_tree *tree, size_t depth)
{
	int result = 0;

	while (tree->depth > depth) {
		const struct frame *frame = &tree->frames[--tree->depth];

		if (frame->counted && !--frame->node->nested)
			result |= call_node_close(frame->node);
	}
	return result;
}

static bool same_function(struct call_tree *tree, uint64_t a, uint64_t b)
{
	if (!symbol_covers(tree->recent, a))
		tree->recent = symbols_find(tree->symbols, a);
	return symbol_covers(tree->recent, b);
}

static int go_on_in(struct call_tree *tree, enum node_kind kind, uint64_t to)
{
	if (tree->depth > 1 && !is_called(top(tree)->kind) && pop_to(tree, tree->depth - 1))
		return -1;

	/* A jump back into the function, as from its cold part, is no tail call. */
	if (tree->depth > 1 && same_function(tree, top(tree)->node->address, to))
		return 0;
	return push(tree, kind, to, 0);
}

static bool expects_return_to(const struct frame *frame, uint64_t address)
{
	return is_called(frame->kind) && frame->return_address == address;
}

/* The index of the frame that a return leaves, or 0 if it is only a jump. */
static size_t find_returning(struct call_tree *tree, bool far, uint64_t to)
{
	size_t lowest = tree->depth > MAX_UNWIND ? tree->depth - MAX_UNWIND : 1;
	size_t innermost = 0;

	for (size_t i = tree->depth - 1; i >= lowest; i--) {
		const struct frame *frame = &tree->frames[i];

		if (expects_return_to(frame, to))
			return i;
		if (!innermost && (far ? is_far(frame->kind) : is_called(frame->kind)))
			innermost = i;
	}

	/* A handler may skip an instruction or switch tasks, and a callee may skip inline data. */
	if (innermost && (far || same_function(tree, tree->frames[innermost].return_address, to)))
		return innermost;
	return 0;
}

static int follow_return(struct call_tree *tree, bool far, uint64_t to)
{
	size_t index = find_returning(tree, far, to);
	uint64_t expected = index ? tree->frames[index].return_address : tree->last.address;

	if (index && pop_to(tree, index))
		return -1;
	if (to == expected || same_function(tree, expected, to))
		return 0;
	return go_on_in(tree, NODE_RETURN, to);
}

/* Updates the stack of frames, now that the last instruction's target is known. */
static int arrive(struct call_tree *tree, uint64_t to)
{
	const struct flow_instruction *last = &tree->last;
	uint64_t following = last->address + last->size;

	switch (last->class) {
	case ptic_error:
		return tree->depth == 1 ? push(tree, NODE_START, to, 0) : 0;
	case ptic_call:
	case ptic_far_call:
		/*
		 * A call of the next instruction only fetches its own address. A VMCALL looks the
		 * same.
		 */
		if (to == following)
			return 0;
		return push(tree, last->class == ptic_call ? NODE_CALL : NODE_FAR_CALL, to,
			    following);
	case ptic_return:
	case ptic_far_return:
		return follow_return(tree, last->class == ptic_far_return, to);
	case ptic_far_jump:
		return same_function(tree, last->address, to) ? 0 :
								go_on_in(tree, NODE_FAR_JUMP, to);
	case ptic_jump:
	case ptic_cond_jump:
		if (last->class == ptic_cond_jump && to == following)
			return 0;
		if (same_function(tree, last->address, to) || !symbols_find(tree->symbols, to))
			return 0;
		return go_on_in(tree, NODE_JUMP, to);
	default:
		return 0;
	}
}

/* Notes that the vCPU is at an instruction that has not run yet. */
static int stand_at(struct call_tree *tree, uint64_t address)
{
	if (arrive(tree, address))
		return -1;
	tree->last.class = ptic_other;
	return 0;
}

static int add_interrupt(struct call_tree *tree, const struct flow_interrupt *interrupt)
{
	struct call_node *node;

	if (stand_at(tree, interrupt->from) ||
	    push(tree, NODE_INTERRUPT, interrupt->to, interrupt->from))
		return -1;
	node = top(tree)->node;
	if (top(tree)->counted && node->times == 1)
		node->interrupt.vector = interrupt->vector;
	return 0;
}

/* Exits that depend on the host would keep repeats from folding, and a fault has its own line. */
static int add_exit(struct call_tree *tree, const struct flow_exit *exit)
{
	struct call_node *node;

	if (stand_at(tree, exit->address))
		return -1;
	if (!flow_exit_is_guests(exit) || exit->cause.kind == CAUSE_EXCEPTION ||
	    !top(tree)->counted)
		return 0;
	node = call_node_new(top(tree)->node, NODE_EXIT, exit->cause.number);
	if (!node)
		return -1;
	node->exit = *exit;
	return call_node_close(node);
}

/* What happened in a gap is unknown, and so is the stack after it. */
static int add_break(struct call_tree *tree, const struct flow_step *step)
{
	struct call_node *node;

	tree->last.class = ptic_error;
	if (pop_to(tree, 1))
		return -1;
	node = call_node_new(tree->root, step->kind == STEP_GAP ? NODE_GAP : NODE_STOP, 0);
	if (!node)
		return -1;
	if (step->kind == STEP_GAP)
		node->gap = step->gap;
	return call_node_close(node);
}

/* The index of the innermost frame that was called, or 1 for the first that is shown. */
static size_t innermost_call(const struct call_tree *tree)
{
	size_t index = MAX(tree->depth - 1, 1);

	while (index > 1 && !is_called(tree->frames[index].kind))
		index--;
	return index;
}

static int leave_traced_code(struct call_tree *tree, const struct flow_untraced *untraced)
{
	const struct flow_instruction *last = &tree->last;
	uint64_t to = untraced->entry.to;
	size_t index;

	if (untraced->interrupted) {
		if (add_interrupt(tree, &untraced->entry))
			return -1;
	} else if (last->class == ptic_call || last->class == ptic_far_call) {
		if (push(tree, last->class == ptic_call ? NODE_CALL : NODE_FAR_CALL, to,
			 last->address + last->size))
			return -1;
	} else if (last->class == ptic_return || last->class == ptic_far_return) {
		index = find_returning(tree, last->class == ptic_far_return, to);
		return pop_to(tree, index ?: last->class == ptic_return ? innermost_call(tree) : 1);
	} else {
		/* A jump that does not come back into its function was a tail call. */
		if (same_function(tree, last->address, untraced->back) &&
		    symbols_find(tree->symbols, untraced->back)->address != untraced->back)
			return 0;
		return pop_to(tree, innermost_call(tree));
	}
	top(tree)->node->untraced |= top(tree)->counted;
	return 0;
}

static int come_back(struct call_tree *tree, uint64_t back)
{
	const struct symbol *symbol = symbols_find(tree->symbols, back);
	size_t index = find_returning(tree, false, back);
	bool is_entry = !symbol || symbol->address == back;

	if (index && (!is_entry || expects_return_to(&tree->frames[index], back)))
		return pop_to(tree, index);
	if (tree->depth == 1)
		return push(tree, NODE_START, back, 0);
	if (is_entry)
		return push(tree, NODE_CALL, back, UNKNOWN_ADDRESS);
	if (same_function(tree, top(tree)->node->address, back))
		return 0;
	return go_on_in(tree, NODE_RETURN, back);
}

/* A write to CR3 ended the trace, and nothing says that it goes on in another function. */
static bool only_switches_spaces(const struct call_tree *tree, const struct flow_untraced *untraced)
{
	return !untraced->interrupted && tree->last.class == ptic_other &&
	       untraced->entry.to == UNKNOWN_ADDRESS &&
	       symbols_find(tree->symbols, tree->last.address) ==
		       symbols_find(tree->symbols, untraced->back);
}

/* The calls and returns of untraced code are unknown, so the place of its end tells what it did. */
static int add_untraced(struct call_tree *tree, const struct flow_untraced *untraced)
{
	if (only_switches_spaces(tree, untraced))
		return 0;
	if (leave_traced_code(tree, untraced))
		return -1;
	if (untraced->back == UNKNOWN_ADDRESS) {
		tree->last.class = ptic_error;
		return pop_to(tree, 1);
	}
	tree->last.class = ptic_other;
	return come_back(tree, untraced->back);
}

static int add_stretch(struct call_tree *tree, const struct flow_stretch *stretch)
{
	if (arrive(tree, stretch->first->address))
		return -1;
	tree->last = *flow_stretch_last(stretch);
	top(tree)->node->instructions += stretch->count;
	return 0;
}

int call_tree_add(struct call_tree *tree, const struct flow_step *step)
{
	switch (step->kind) {
	case STEP_INSTRUCTION:
		return add_stretch(tree, &(struct flow_stretch){ &step->instruction, 1 });
	case STEP_STRETCH:
		return add_stretch(tree, &step->stretch);
	case STEP_INTERRUPT:
		return add_interrupt(tree, &step->interrupt);
	case STEP_EXIT:
		return add_exit(tree, &step->exit);
	case STEP_UNTRACED:
		return add_untraced(tree, &step->untraced);
	default:
		return add_break(tree, step);
	}
}

size_t call_tree_open_calls(const struct call_tree *tree)
{
	return tree->depth - 1;
}

uint64_t call_tree_open_call(const struct call_tree *tree, size_t number)
{
	return tree->frames[number + 1].node->address;
}

const struct call_node *call_tree_finish(struct call_tree *tree)
{
	return pop_to(tree, 1) || call_node_close(tree->root) ? NULL : tree->root;
}

struct call_tree *call_tree_new(const struct symbols *symbols)
{
	struct call_tree *tree = calloc(1, sizeof(*tree));

	if (!tree) {
		message("out of memory");
		return NULL;
	}
	tree->symbols = symbols;
	tree->root = call_node_new(NULL, NODE_ROOT, 0);
	if (!tree->root || make_room(tree)) {
		call_tree_free(tree);
		return NULL;
	}
	tree->frames[tree->depth++] = (struct frame){ .node = tree->root, .kind = NODE_ROOT };
	return tree;
}

void call_tree_free(struct call_tree *tree)
{
	pop_to(tree, 1);
	if (tree->root)
		call_node_free(tree->root);
	free(tree->frames);
	free(tree);
}
