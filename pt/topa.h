/* SPDX-License-Identifier: GPL-2.0-only */
/* Output through a Table of Physical Addresses, or to a single range, as the CPU does it. */
#ifndef PT_TOPA_H
#define PT_TOPA_H

#include "pt/rules.h"

struct topa_output {
	struct rtit_regs *regs;
	struct phys_memory *memory;
	const struct rtit_caps *caps;
	bool pmi; /* a region with INT has filled; whoever handles that clears it */

	/* The entry that the registers point at, and the rest of its current page. */
	u64 entry;
	u8 *cursor;
	u32 room;
};

/* Must follow a change of the output registers or of the tables. */
static inline void topa_reload(struct topa_output *out)
{
	out->room = 0;
}

/*
 * Writes at the place that the registers name, and moves them on. A bad table sets STATUS.Error,
 * the end of a region with STOP sets STATUS.Stopped, and either drops the remaining bytes.
 */
void topa_write(struct topa_output *out, const u8 *bytes, u32 count);

#endif
