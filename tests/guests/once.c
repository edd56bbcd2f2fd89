// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* For the benchmarks: code that runs only once. It prints the TSC ticks of its first part. */
#include "bench.h"
#include "runtime/guest.h"

void first_part(void);
void second_part(void);

void guest_main(void)
{
	uint64_t ticks;

	outb(BENCH_PORT, 0);
	ticks = rdtsc();
	first_part();
	ticks = rdtsc() - ticks;
	print("ticks");
	print_hex(ticks);
	print("\n");
	second_part();
}
