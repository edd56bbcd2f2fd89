/* SPDX-License-Identifier: GPL-2.0-only */
/* The code of the guest's ELF file, for a recording that lacks the guest's memory. */
#ifndef TOOLS_WHY_IMAGE_H
#define TOOLS_WHY_IMAGE_H

#include "symbols/symbols.h"
#include "why/cpu.h"

/*
 * A CPU that is good only for decoding: it has the file's width and code, and no registers. The
 * symbols must outlive it. NULL if they are not an ELF file's, or when memory runs out.
 */
struct cpu *image_cpu_new(const struct symbols *symbols);
void image_cpu_free(struct cpu *cpu);

#endif
