/* SPDX-License-Identifier: GPL-2.0-only */
/* Builds a folded call tree from a vCPU's steps. */
#ifndef TOOLS_FLOW_CALL_TREE_H
#define TOOLS_FLOW_CALL_TREE_H

#include "flow/call_node.h"
#include "flow/decoder.h"

/* Deeper calls count as part of their caller. */
#define CALL_TREE_MAX_LEVEL 64

struct call_tree;

/* The symbols tell a tail jump from a jump within a function. NULL after a message. */
struct call_tree *call_tree_new(const struct symbols *symbols);
void call_tree_free(struct call_tree *tree);

/* -1 after a message. */
int call_tree_add(struct call_tree *tree, const struct flow_step *step);

/* How many calls are open after the last step, and where one began. The outermost is number 0. */
size_t call_tree_open_calls(const struct call_tree *tree);
uint64_t call_tree_open_call(const struct call_tree *tree, size_t number);

/* Ends the calls that are still open, and returns the root. NULL after a message. */
const struct call_node *call_tree_finish(struct call_tree *tree);

#endif
