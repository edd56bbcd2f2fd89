/* SPDX-License-Identifier: GPL-2.0-only */
/* The lines of a call tree, and how repeated ones fold into one. */
#ifndef TOOLS_FLOW_CALL_NODE_H
#define TOOLS_FLOW_CALL_NODE_H

#include <stdbool.h>

#include "flow/step.h"

/* How the code was reached. */
enum node_kind {
	NODE_ROOT,
	NODE_START, /* where the flow begins, or goes on after a gap */
	NODE_CALL,
	NODE_FAR_CALL,
	NODE_INTERRUPT,
	NODE_JUMP,
	NODE_FAR_JUMP,
	NODE_RETURN, /* by a return that matches no call */
	NODE_LOOP, /* its children came several times in a row */
	NODE_EXIT,
	NODE_STOP,
	NODE_GAP,
};

struct call_node {
	enum node_kind kind;
	uint64_t address;
	uint64_t shape; /* a hash of the kinds and addresses from here down */

	/* Sums over all that was folded into the node. */
	uint64_t times;
	uint64_t instructions; /* with those of its children */

	uint64_t nested; /* how many calls of it are open now */
	uint64_t recursion; /* the most that ever were */
	unsigned int level; /* 0 for the root */
	bool has_hidden_calls; /* they were too deep to show */
	bool untraced; /* the filters leave it out; its address may be unknown */

	union {
		struct {
			uint64_t from;
			bool from_varies;
			struct flow_vector vector;
		} interrupt;
		struct flow_exit exit;
		struct flow_gap gap;
	};

	struct call_node *parent; /* valid until the node is closed */
	struct call_node *last_child;
	struct call_node *previous; /* sibling */
	struct call_node *next;
};

/* A node that is entered once, and is not yet among its parent's children. NULL after a message. */
struct call_node *call_node_new(struct call_node *parent, enum node_kind kind, uint64_t address);

/*
 * Gives a finished node to its parent, which may fold it into earlier ones and free it. A root is
 * only folded. -1 after a message; the parent has the node even then.
 */
int call_node_close(struct call_node *node);

const struct call_node *call_node_first_child(const struct call_node *node);

/* Frees the node and its children. */
void call_node_free(struct call_node *node);

#endif
