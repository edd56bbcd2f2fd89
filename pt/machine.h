/* SPDX-License-Identifier: GPL-2.0-only */
/* The PT units that this machine has. */
#ifndef PT_MACHINE_H
#define PT_MACHINE_H

#include "pt/hard.h"
#include "ptvisor/control.h"

int machine_init(void);
void machine_exit(void);

/* Resolves PTV_UNIT_BEST. Returns the unit's capabilities, or NULL if there is no such unit. */
const struct rtit_caps *machine_unit(u32 *unit, u32 *obstacle);

/* With preemption off. */
struct hard_cpu *machine_this_cpu(void);

#endif
