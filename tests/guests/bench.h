/* SPDX-License-Identifier: GPL-2.0-only */
/* What the benchmarks' guests and their client agree on. */
#ifndef GUESTS_BENCH_H
#define GUESTS_BENCH_H

/* The measured part of a guest lies between a write to this port and its next port access. */
#define BENCH_PORT 0x80

/* The guest exit_loops reads one of these from BENCH_PORT, and causes BENCH_ROUNDS such exits. */
enum bench_loop {
	LOOP_MSR_WRITE,
	LOOP_APIC_WRITE,
	LOOP_MMIO_WRITE,
	LOOP_FIRST_TOUCH,
	LOOP_PAGE_FAULT,
};

#define BENCH_ROUNDS 8192

/* RAM that only LOOP_FIRST_TOUCH uses, a page for each round. */
#define UNTOUCHED_RAM 0x1000000

#endif
