/* SPDX-License-Identifier: GPL-2.0-only */
/* What a vCPU's flow is made of. Addresses are linear. */
#ifndef TOOLS_FLOW_STEP_H
#define TOOLS_FLOW_STEP_H

#include <intel-pt.h>
#include <stdio.h>

#include "events/cause.h"
#include "symbols/symbols.h"

/* No code is at this address, which is not canonical. */
#define UNKNOWN_ADDRESS (1ULL << 63)

enum flow_gap_cause {
	GAP_OVERFLOW,
	GAP_UNKNOWN_CODE,
	GAP_NO_PSB,
	GAP_DAMAGED_TRACE,
	GAP_DAMAGED_CODE,
	GAP_CUT,
	GAP_CS_BASE,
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
	enum pt_exec_mode mode;
	uint8_t bytes[pt_max_insn_size];
};

/* Instructions that ran one behind the other, so that only the last can be a branch. */
struct flow_stretch {
	const struct flow_instruction *first;
	unsigned int count;
};

/* The packets do not tell an interrupt from a fault. The log does, if the module injected it. */
struct flow_vector {
	enum {
		VECTOR_UNKNOWN,
		VECTOR_INTERRUPT,
		VECTOR_EXCEPTION,
	} kind;
	uint8_t number;
};

struct flow_interrupt {
	uint64_t from; /* the instruction that did not run yet */
	uint64_t to;
	struct flow_vector vector;
};

/* It comes before its instruction, which is a step only once it has completed. */
struct flow_exit {
	uint64_t address;
	uint64_t time;
	uint32_t reason;
	struct cause cause;
};

/* The vCPU ran code that the filters leave out. */
struct flow_untraced {
	bool interrupted; /* else the last instruction led there */
	struct flow_interrupt entry; /* its "to" may be unknown; the rest is for an interrupt */
	uint64_t back; /* where the trace goes on; unknown if it does not */
};

struct flow_step {
	enum {
		STEP_INSTRUCTION,
		STEP_STRETCH, /* in place of its instructions, for a reader that asks for that */
		STEP_INTERRUPT,
		STEP_GAP, /* steps are missing here; two never follow each other */
		STEP_EXIT,
		STEP_UNTRACED,
		STEP_STOP, /* the vCPU reached a stop range */
	} kind;
	union {
		struct flow_instruction instruction;
		struct flow_stretch stretch;
		struct flow_interrupt interrupt;
		struct flow_gap gap;
		struct flow_exit exit;
		struct flow_untraced untraced;
	};
};

#define FLOW_STOP_TEXT "the trace ends at a stop range"
#define FLOW_NO_SYMBOL_TEXT "(no symbol)"

struct flow_instruction flow_instruction_of(const struct pt_insn *insn);

static inline const struct flow_instruction *flow_stretch_last(const struct flow_stretch *stretch)
{
	return &stretch->first[stretch->count - 1];
}

/* Prints where and why, with no newline. */
void flow_gap_print(const struct flow_gap *gap, const struct symbols *symbols, FILE *out);

/* The same after "***", as a line that stands out. */
void flow_gap_print_line(const struct flow_gap *gap, const struct symbols *symbols, FILE *out);

/* "interrupt", "interrupt 0x20" or "#PF page fault". */
struct label flow_vector_label(struct flow_vector vector);

/* Such as "port 0x3f8 write: COM1 data", or "HLT". */
struct label flow_exit_label(const struct flow_exit *exit);

/* Whether the guest's instruction asked for the exit, and not the host's timing or memory. */
bool flow_exit_is_guests(const struct flow_exit *exit);

#endif
