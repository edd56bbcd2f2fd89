/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gives the main thread unusual values in all the state that it shares with a guest, and checks
 * that they stay.
 */
#ifndef SAFETY_WITNESS_H
#define SAFETY_WITNESS_H

#include <stdint.h>

void witness_start(void);

/*
 * Gives the result or a negative errno. Checks the x87, SSE, AVX and AVX-512 registers, XCR0, the
 * selectors and bases, the LDT, and the limits of the GDT, the IDT and the TSS.
 */
long witness_ioctl(int fd, unsigned long request, uintptr_t argument);

/* The slower checks: four watchpoints still fire, and TSC_AUX names this CPU. */
void witness_check(void);

#endif
