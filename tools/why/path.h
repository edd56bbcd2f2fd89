/* SPDX-License-Identifier: GPL-2.0-only */
/* The calls that were open when a vCPU stopped. */
#ifndef TOOLS_WHY_PATH_H
#define TOOLS_WHY_PATH_H

#include "why/evidence.h"
#include "why/report.h"

#define PATH_MAX_FRAMES (1U << 20)

struct path {
	enum basis basis; /* the flow is seen, call frame information deduced, a scan guessed */
	uint64_t *sites; /* an address in each open call's instruction, the outermost first */
	size_t count;
	size_t room;
	bool lacks_start;

	/* The last change of flow; only the flow gives it. */
	bool has_jump;
	uint64_t jump_from;
	uint64_t jump_to;
};

/* From the flow if that reaches the address, else from the stack. It may be empty. */
struct path path_find(const struct evidence *evidence, const struct witness *witness,
		      uint64_t address);
void path_free(struct path *path);

/* Adds the line "Path", with recursion folded, unless the path is empty. */
void path_report(const struct path *path, const struct source *source, uint64_t address,
		 struct section section);

/* False if the path cannot grow. */
bool path_append(struct path *path, uint64_t site);

/* unwind.c */
void path_unwind(struct path *path, const struct source *source, const struct cpu *cpu);

/* Finds the call instruction that ends at an address. */
bool call_before(const struct cpu *cpu, uint64_t address, struct instruction *call);

#endif
