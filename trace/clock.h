/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The records' time. Reading the kernel's monotonic clock costs as much as all the rest of a
 * record, so each CPU reads it now and then, and counts TSC ticks in between.
 */
#ifndef TRACE_CLOCK_H
#define TRACE_CLOCK_H

#include <linux/percpu.h>
#include <asm/tsc.h>

/* Some 40 us at 3 GHz. A clock that NTP slews by 500 ppm drifts 20 ns from the TSC in it. */
#define CLOCK_WINDOW_TICKS BIT(17)
#define CLOCK_SCALE_SHIFT 32

struct log_clock {
	u64 tsc, ns; /* the last reading */
	u64 floor; /* no time so far was later */
	u64 scale; /* nanoseconds per tick, with CLOCK_SCALE_SHIFT binary places */
};

DECLARE_PER_CPU(struct log_clock, log_clock);

/* Reads the kernel's clock, starts a new window if it can, and returns the time. */
u64 log_clock_adjust(void);

/* Nanoseconds, which never go back on one CPU. With preemption off, and not from an interrupt. */
static __always_inline u64 log_clock_now(void)
{
	u64 ticks = rdtsc() - __this_cpu_read(log_clock.tsc);

	if (unlikely(ticks >= CLOCK_WINDOW_TICKS))
		return log_clock_adjust();
	return __this_cpu_read(log_clock.ns) +
	       (ticks * __this_cpu_read(log_clock.scale) >> CLOCK_SCALE_SHIFT);
}

#endif
