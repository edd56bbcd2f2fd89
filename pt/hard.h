/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hardware unit: the CPU's own PT, lent to a vCPU for one entry at a time. Between entries its
 * registers are in memory, where the engine works on them. So nothing stays behind on a CPU when
 * the vCPU moves, and the host's perf finds its own values as it left them.
 */
#ifndef PT_HARD_H
#define PT_HARD_H

#include "pt/unit.h"

/* One logical CPU. */
struct hard_cpu {
	u64 (*read)(struct hard_cpu *cpu, u32 msr);
	void (*write)(struct hard_cpu *cpu, u32 msr, u64 value);
	void (*unmask_pmi)(struct hard_cpu *cpu);

	bool used; /* a vCPU has traced here */
	bool pmi_seen; /* since the last entry */
	bool nmi_owed; /* its status was taken before it arrived */
};

struct hard_unit {
	struct pt_unit unit;
	const struct rtit_caps *caps;
	struct rtit_regs regs, host;
	bool pmi;
};

void hard_init(struct hard_unit *hard, const struct rtit_caps *caps);

/*
 * With interrupts off, around an entry. The entry itself must load regs.ctl into IA32_RTIT_CTL, and
 * the exit must clear it. False, with nothing changed: the host is tracing on this CPU.
 */
bool hard_enter(struct hard_unit *hard, struct hard_cpu *cpu);
void hard_exit(struct hard_unit *hard, struct hard_cpu *cpu);

/* For every NMI: whether it was a vCPU's PMI. */
bool hard_claim_nmi(struct hard_cpu *cpu);

#endif
