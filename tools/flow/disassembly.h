/* SPDX-License-Identifier: GPL-2.0-only */
/* Instructions through Zydis. */
#ifndef TOOLS_FLOW_DISASSEMBLY_H
#define TOOLS_FLOW_DISASSEMBLY_H

#include "flow/step.h"
#include "names/places.h"

/* The length of the instruction that the bytes start with, or 0 if they hold none. */
unsigned int disassembly_length(const struct flow_instruction *instruction);

/* In Intel's syntax, with a name for the target of a direct branch. */
struct label disassembly_label(const struct flow_instruction *instruction,
			       const struct places *places);

#endif
