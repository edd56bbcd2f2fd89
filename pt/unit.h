/* SPDX-License-Identifier: GPL-2.0-only */
/* What the engine needs of a PT unit: its registers and its PMI. */
#ifndef PT_UNIT_H
#define PT_UNIT_H

#include "pt/rules.h"

struct pt_unit {
	u64 (*read)(struct pt_unit *unit, enum pt_msr msr);
	/* False where the CPU raises #GP. */
	bool (*write)(struct pt_unit *unit, enum pt_msr msr, u64 value);
	/* Whether the ToPA PMI was raised since the last call. */
	bool (*take_pmi)(struct pt_unit *unit);
};

#endif
