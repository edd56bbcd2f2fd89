/* SPDX-License-Identifier: GPL-2.0-only */
/* What an output format is told of a recording. */
#ifndef TOOLS_CMD_EXPORT_FORMAT_H
#define TOOLS_CMD_EXPORT_FORMAT_H

#include "common/progress.h"
#include "events/exits.h"
#include "events/scope.h"
#include "flow/call_tree.h"
#include "names/places.h"

/* The open calls, the outermost first. Deeper ones count as part of the last. */
struct call_stack {
	size_t depth;
	struct open_call {
		uint64_t address;
		uint64_t start; /* an estimate */
		uint64_t instructions; /* its own, within the scope */
	} calls[CALL_TREE_MAX_LEVEL];
};

enum folded_weight {
	WEIGHT_TIME,
	WEIGHT_EXITS,
	WEIGHT_INSTRUCTIONS,
};

struct exporter;

/* A function that returns an int gives -1 after a message. */
struct export_format {
	void (*begin)(struct exporter *exporter);

	/* depth is how many of the stack's calls were open; 0 if that is unknown. */
	int (*exit)(struct exporter *exporter, const struct vm_exit *exit,
		    const struct call_stack *stack, size_t depth);

	/* The innermost call ends. */
	int (*call)(struct exporter *exporter, const struct log_vcpu *vcpu,
		    const struct call_stack *stack, uint64_t end);

	/* Something is missing here. It may be NULL. */
	void (*hole)(struct exporter *exporter, const char *text, uint64_t time);

	void (*end)(struct exporter *exporter);

	enum progress_output output;
};

struct exporter {
	const struct export_format *format;
	struct log_reader *reader;
	struct scope scope;
	struct places places;
	FILE *out;

	/* The timeline's. */
	bool has_events;
	size_t calls_begun;
	bool has_track[2 * READER_MAX_VCPUS];

	/* The folded stacks'. */
	enum folded_weight weight;
	struct set stacks;
};

/* Chrome's Trace Event Format, which Perfetto opens. */
extern const struct export_format timeline_format;

/* A line for each stack: its frames, parted by ';', then a space and its weight. */
extern const struct export_format folded_format;

#endif
