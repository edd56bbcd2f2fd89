/* SPDX-License-Identifier: GPL-2.0-only */
/* The code that a stream runs through: a recording's, which changes, or fixed segments. */
#ifndef TOOLS_FLOW_CODE_H
#define TOOLS_FLOW_CODE_H

#include <intel-pt.h>

#include "flow/code_replay.h"
#include "flow/source.h"

struct flow_code {
	const struct code_segment *segments;
	size_t segment_count;
	struct code_replay replay; /* if there are no segments */
};

/* It holds no recorded code until its replay advances. */
struct flow_code flow_code_of(const struct flow_source *source);
void flow_code_free(struct flow_code *code);

/* Copies up to the first unknown byte, and returns how many bytes that was. */
size_t flow_code_read(struct flow_code *code, uint64_t address, uint8_t *bytes, size_t size);

/* Makes it the code that the decoder reads. */
void flow_code_serve(struct flow_code *code, struct pt_insn_decoder *decoder);

#endif
