/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A CPU with Intel PT, for the hardware unit. It is written apart from pt/rules.c and pt/topa.c, and
 * fails the test where a real one raises #GP.
 */
#ifndef TESTS_UNIT_CPU_MODEL_H
#define TESTS_UNIT_CPU_MODEL_H

#include "pt/hard.h"

/* Two address ranges, and no MTC. */
extern const struct rtit_caps model_caps;

struct cpu_model {
	struct hard_cpu cpu;
	struct rtit_regs regs;
	bool pmi_status, pmi_masked, nmi_pending;
	unsigned int unclaimed_nmis;
};

void model_init(struct cpu_model *model);

/*
 * One entry, in which the guest makes up to size bytes of trace. They count up from *counter. A PMI
 * ends the run skid bytes after it was raised; if the run ends first, its NMI stays pending.
 * False if the unit refuses to enter.
 */
bool model_run(struct cpu_model *model, struct hard_unit *hard, u64 size, u64 skid, u64 *counter);

/* Delivers an NMI that is pending to the host. */
void model_deliver_nmi(struct cpu_model *model);

#define MODEL_PSB_PERIOD 3001

static inline u8 model_byte(u64 counter)
{
	if (counter % MODEL_PSB_PERIOD < 16)
		return counter % MODEL_PSB_PERIOD % 2 ? 0x82 : 0x02;
	return 1 + counter % 251;
}

#endif
