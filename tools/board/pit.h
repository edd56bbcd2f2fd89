/* SPDX-License-Identifier: GPL-2.0-only */
/* The 8254 timer, and port 0x61, which gates channel 2 and shows its output. */
#ifndef TOOLS_BOARD_PIT_H
#define TOOLS_BOARD_PIT_H

#include <stdbool.h>
#include <stdint.h>

#define PIT_HZ 1193182U
#define PIT_CHANNELS 3

struct board;

struct pit_channel {
	uint64_t started; /* board time */
	uint64_t ticks_before; /* counted before the gate last fell */
	uint32_t period; /* 1 to 65536, or 0 while the channel waits for a count */
	uint16_t latched_count;
	uint8_t latched_bytes; /* of the count, still to be read */
	uint8_t latched_status; /* never 0 while it waits to be read */
	uint8_t control;
	uint8_t written_low;
	bool write_high;
	bool read_high;
	bool gate;
	bool counting;
};

struct pit {
	struct pit_channel channels[PIT_CHANNELS];
	uint64_t deadline; /* of the next interrupt */
	uint8_t port_b;
};

void pit_attach(struct board *board);
void pit_advance(struct board *board);

#endif
