// SPDX-License-Identifier: GPL-2.0-only
#include "flow/call_print.h"

#include <inttypes.h>

#define INDENT 2

static void print_interrupt(const struct call_node *node, const struct symbols *symbols, FILE *out)
{
	struct flow_vector vector = node->interrupt.vector;
	bool nested = node->recursion > 1;

	if (nested)
		vector.kind = VECTOR_UNKNOWN;
	fprintf(out, " [%s", flow_vector_label(vector).text);
	if (!node->interrupt.from_varies && !nested) {
		fputs(" at ", out);
		symbols_print(symbols, node->interrupt.from, out);
	}
	putc(']', out);
}

static void print_notes(const struct call_node *node, const struct symbols *symbols, FILE *out)
{
	static const char *const reached_by[NODE_GAP] = {
		[NODE_FAR_CALL] = "far call",
		[NODE_JUMP] = "jump",
		[NODE_FAR_JUMP] = "far jump",
		[NODE_RETURN] = "returned to",
	};

	if (reached_by[node->kind])
		fprintf(out, " [%s]", reached_by[node->kind]);
	if (node->kind == NODE_INTERRUPT)
		print_interrupt(node, symbols, out);
	if (node->untraced)
		fputs(" [not traced]", out);
	if (node->recursion > 1)
		fprintf(out, " [recursive, %" PRIu64 " deep]", node->recursion);
	if (node->has_hidden_calls)
		fputs(" [deeper calls not shown]", out);
}

static void print_line(const struct call_node *node, int level, const struct symbols *symbols,
		       FILE *out)
{
	if (node->kind == NODE_GAP) {
		fputs("*** ", out);
		flow_gap_print(&node->gap, symbols, out);
		return;
	}
	if (node->kind == NODE_STOP) {
		fputs("--- " FLOW_STOP_TEXT, out);
		return;
	}
	if (node->kind == NODE_EXIT) {
		fprintf(out, "%12s %8" PRIu64 "  %*s[exit: %s]", "", node->times, level * INDENT,
			"", flow_exit_label(&node->exit).text);
		return;
	}
	fprintf(out, "%12" PRIu64 " %8" PRIu64 "  %*s", node->instructions, node->times,
		level * INDENT, "");
	if (node->kind == NODE_LOOP) {
		fputs("[loop]", out);
		return;
	}
	if (node->address == UNKNOWN_ADDRESS)
		putc('?', out);
	else
		symbols_print(symbols, node->address, out);
	print_notes(node, symbols, out);
}

static void print_children(const struct call_node *parent, int level, const struct symbols *symbols,
			   FILE *out)
{
	for (const struct call_node *node = call_node_first_child(parent); node;
	     node = node->next) {
		print_line(node, level, symbols, out);
		putc('\n', out);
		print_children(node, level + 1, symbols, out);
	}
}

void call_print(const struct call_node *root, const struct symbols *symbols, FILE *out)
{
	fprintf(out, "%12s %8s  %s\n", "instructions", "times", "function");
	print_children(root, 0, symbols, out);
}
