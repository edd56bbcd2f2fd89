/* SPDX-License-Identifier: GPL-2.0-only */
/* The two 8259A interrupt controllers, and their edge/level control registers. */
#ifndef TOOLS_BOARD_PIC_H
#define TOOLS_BOARD_PIC_H

#include <stdbool.h>
#include <stdint.h>

struct board;

struct pic_chip {
	uint8_t lines;
	uint8_t edges; /* rising edges that are not yet acknowledged */
	uint8_t level_triggered;
	uint8_t mask;
	uint8_t in_service;
	uint8_t vector_base;
	uint8_t top_priority; /* the line that has it */
	uint8_t awaited_words; /* of the initialisation sequence: bit N is ICW N */
	bool auto_eoi;
	bool rotate_on_auto_eoi;
	bool special_mask;
	bool read_in_service;
	bool poll;
};

struct pic {
	struct pic_chip master;
	struct pic_chip slave;
};

void pic_attach(struct board *board);
void pic_set_line(struct pic *pic, unsigned int irq, bool level);

/* The master's INT output. */
bool pic_pending(const struct pic *pic);

/* The CPU's acknowledge cycle, while pic_pending(). Returns the vector. */
uint8_t pic_acknowledge(struct pic *pic);

#endif
