/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads through code whose mode is unknown: below 4 GiB, it may be for 32 or for 64 bits. */
#ifndef TOOLS_SYMBOLS_SWEEP_H
#define TOOLS_SYMBOLS_SWEEP_H

#include "symbols/code.h"

/*
 * Of the first instruction, or 1 if there is none. From any start, and in the wrong mode too, such
 * steps find the true instructions within a few bytes.
 */
unsigned int sweep_length(struct code_piece code);

/* Symbols inside an instruction, and the first if the code before it runs on into it. */
struct misplaced {
	unsigned int mask; /* bit N for the Nth symbol from the code's address */
	bool certain; /* one is inside an instruction that the start leads straight to */
};

/* The code begins at the target of a call. */
struct misplaced sweep_function(const struct symbols *symbols, struct code_piece code);

#endif
