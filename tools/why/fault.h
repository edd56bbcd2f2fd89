/* SPDX-License-Identifier: GPL-2.0-only */
/* Exceptions and interrupts, as the log shows them. */
#ifndef TOOLS_WHY_FAULT_H
#define TOOLS_WHY_FAULT_H

#include <stdbool.h>

#include "common/x86.h"
#include "names/label.h"

/* The bits of a page fault's error code. WRITE, USER and FETCH also describe an access. */
#define PF_PRESENT 0x01U
#define PF_WRITE 0x02U
#define PF_USER 0x04U
#define PF_RESERVED 0x08U
#define PF_FETCH 0x10U

/* Those of the other error codes, below a selector's index. */
#define ERROR_EXTERNAL 0x1U
#define ERROR_IDT 0x2U

enum fault_origin {
	FAULT_BY_CPU,
	FAULT_BY_PTVISOR, /* in an instruction that it carries out */
	FAULT_DOUBLE, /* the #DF that the two before it make */
	FAULT_INTERRUPT,
	FAULT_SOFTWARE, /* INT n */
};

struct fault {
	enum fault_origin origin;
	uint8_t vector;
	uint32_t error;
	bool has_address;
	uint64_t address; /* of a page fault */
};

/* "#GP" or "interrupt 0x20"; and the same with its error code, if it has one. */
struct label fault_name(const struct fault *fault);
struct label fault_label(const struct fault *fault);

#endif
