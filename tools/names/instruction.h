/* SPDX-License-Identifier: GPL-2.0-only */
/* A decoded instruction as text. */
#ifndef TOOLS_NAMES_INSTRUCTION_H
#define TOOLS_NAMES_INSTRUCTION_H

#include <Zydis/Zydis.h>

#include "names/label.h"

/* In Intel's syntax. The address is the instruction's own, for operands that are relative to it. */
struct label decoded_label(const ZydisDecodedInstruction *instruction,
			   const ZydisDecodedOperand *operands, uint64_t address);

#endif
