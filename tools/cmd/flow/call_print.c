// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/flow/call_print.h"

#include <inttypes.h>

#include "common/colour.h"

#define INDENT 2

struct tree_printer {
	const struct symbols *symbols;
	const struct palette *palette;
	FILE *out;
};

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

static void print_call(const struct tree_printer *printer, const struct call_node *node, int level)
{
	FILE *out = printer->out;

	fprintf(out, "%12" PRIu64 " %8" PRIu64 "  %*s", node->instructions, node->times,
		level * INDENT, "");
	if (node->kind == NODE_LOOP)
		fputs("[loop]", out);
	else if (node->address == UNKNOWN_ADDRESS)
		putc('?', out);
	else
		symbols_print(printer->symbols, node->address, out);
	print_notes(node, printer->symbols, out);
	putc('\n', out);
}

static void print_line(const struct tree_printer *printer, const struct call_node *node, int level)
{
	if (node->kind == NODE_GAP)
		flow_gap_print_line(&node->gap, printer->symbols, printer->out);
	else if (node->kind == NODE_STOP)
		fputs("--- " FLOW_STOP_TEXT "\n", printer->out);
	else if (node->kind == NODE_EXIT)
		fprintf(printer->out, "%12s %8" PRIu64 "  %*s%s[exit: %s]%s\n", "", node->times,
			level * INDENT, "", printer->palette->warning,
			flow_exit_label(&node->exit).text, printer->palette->plain);
	else
		print_call(printer, node, level);
}

static void print_children(const struct tree_printer *printer, const struct call_node *parent,
			   int level)
{
	for (const struct call_node *node = call_node_first_child(parent); node;
	     node = node->next) {
		print_line(printer, node, level);
		print_children(printer, node, level + 1);
	}
}

void call_print(const struct call_node *root, const struct symbols *symbols, FILE *out)
{
	const struct tree_printer printer = { symbols, palette_for(out), out };

	fprintf(out, "%s%12s %8s  %s%s\n", printer.palette->strong, "instructions", "times",
		"function", printer.palette->plain);
	print_children(&printer, root, 0);
}
