/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns one vCPU's packets and code records into the steps that it took, with libipt. */
#ifndef TOOLS_FLOW_DECODER_H
#define TOOLS_FLOW_DECODER_H

#include <intel-pt.h>
#include <stdio.h>

#include "recording/recording.h"
#include "recording/symbols.h"

/* Untrusted, and in memory for as long as a decoder reads it. */
struct flow_source {
	struct mapping trace;
	struct mapping code;
	struct cpu_model cpu;
};

enum flow_gap_cause {
	GAP_OVERFLOW,
	GAP_UNKNOWN_CODE,
	GAP_NO_PSB,
	GAP_DAMAGED_TRACE,
	GAP_DAMAGED_CODE,
	GAP_CUT,
};

struct flow_gap {
	enum flow_gap_cause cause;
	enum pt_error_code error; /* GAP_DAMAGED_TRACE */
	uint64_t address; /* GAP_UNKNOWN_CODE */
	uint64_t offset; /* how far the trace was read */
};

struct flow_instruction {
	uint64_t address;
	unsigned int size;
	enum pt_insn_class class;
};

/* An interrupt or a fault: the packets do not tell them apart. */
struct flow_interrupt {
	uint64_t from; /* the instruction that did not run yet */
	uint64_t to;
};

struct flow_step {
	enum {
		STEP_INSTRUCTION,
		STEP_INTERRUPT,
		STEP_GAP, /* steps are missing here; two never follow each other */
	} kind;
	union {
		struct flow_instruction instruction;
		struct flow_interrupt interrupt;
		struct flow_gap gap;
	};
};

struct flow_decoder;

/* NULL after a message. */
struct flow_decoder *flow_decoder_new(const struct flow_source *source);
void flow_decoder_free(struct flow_decoder *decoder);

/* 1 with a step, 0 at the end, or -1 after a message. Bad input gives gaps, never -1. */
int flow_decoder_next(struct flow_decoder *decoder, struct flow_step *step);

/* Prints where and why, with no newline. */
void flow_gap_print(const struct flow_gap *gap, const struct symbols *symbols, FILE *out);

#endif
