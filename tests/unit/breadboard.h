/* SPDX-License-Identifier: GPL-2.0-only */
/* The runner's board with no VM behind it: the tests are its CPU, and see its outputs. */
#ifndef TESTS_UNIT_BREADBOARD_H
#define TESTS_UNIT_BREADBOARD_H

#include "board/board.h"
#include "unit.h"

/* Thursday, 29 February 2024, 23:59:58 UTC. */
#define BREADBOARD_DATE 1709251198

#define MS 1000000ULL

struct breadboard {
	struct board board;
	char sent[64];
	unsigned int sent_count;
	struct msi last_msi;
	unsigned int msi_count;
	unsigned int reroutes;
};
extern struct breadboard bread;

/* A test that starts at power-on. */
#define board_test(test) cmocka_unit_test_setup(test, breadboard_reset)
int breadboard_reset(void **state);

uint8_t port_in(uint16_t port);
void port_out(uint16_t port, uint8_t value);
void wait_ns(uint64_t ns);

/* Sets the PICs up as kernels do: IRQ N has vector 0x20 + N, and only these are unmasked. */
void remap_pics(uint16_t unmasked);

/* Acknowledges and ends the PICs' next interrupt. Returns its IRQ, or -1 if there is none. */
int take_irq(void);

#endif
