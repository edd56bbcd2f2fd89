// SPDX-License-Identifier: GPL-2.0-only
#include "trace/clock.h"

#include <linux/ktime.h>
#include <linux/minmax.h>

/* A reading that takes longer was interrupted, and nobody knows which tick it belongs to. */
#define READING_MAX_TICKS 2048

DEFINE_PER_CPU(struct log_clock, log_clock);

u64 log_clock_adjust(void)
{
	struct log_clock *clock = this_cpu_ptr(&log_clock);
	u64 before = rdtsc_ordered();
	u64 now = ktime_get_mono_fast_ns();

	clock->tsc = rdtsc_ordered();
	clock->scale = ((u64)NSEC_PER_MSEC << CLOCK_SCALE_SHIFT) / tsc_khz;
	clock->ns = clock->floor = max(now, clock->floor);

	/* No window starts ahead of the kernel's clock, so a lead over it cannot add up. */
	if (now < clock->ns || clock->tsc - before > READING_MAX_TICKS)
		clock->tsc -= CLOCK_WINDOW_TICKS;
	else
		clock->floor += CLOCK_WINDOW_TICKS * clock->scale >> CLOCK_SCALE_SHIFT;
	return clock->ns;
}
