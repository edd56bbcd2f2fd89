/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A guest's time-stamp counter, which never goes back. The host's does after a suspend, and between
 * CPUs that disagree. A vCPU that sees this adds the difference for its whole VM, so that the VM's
 * counters stay in step.
 */
#ifndef VMM_X86_TSC_H
#define VMM_X86_TSC_H

#include "portable.h"

struct guest_tsc {
	u64 *bias; /* the VM's. With the host's TSC it gives the steady counter */
	u64 latest; /* of the steady counter, as this vCPU has seen it */
	u64 offset; /* from the steady counter to the guest's */
};

/* Returns the bias, once it is large enough for this value of the host's TSC. */
static inline u64 tsc_follow(struct guest_tsc *tsc, u64 host)
{
	for (;;) {
		u64 bias = READ_ONCE(*tsc->bias);

		if ((s64)(host + bias - tsc->latest) >= 0) {
			tsc->latest = host + bias;
			return bias;
		}
		cmpxchg(tsc->bias, bias, tsc->latest - host);
	}
}

#endif
