/* SPDX-License-Identifier: GPL-2.0-only */
/* The I/O APIC. It turns its pins into messages for the local APICs, which are in the module. */
#ifndef TOOLS_BOARD_IOAPIC_H
#define TOOLS_BOARD_IOAPIC_H

#include <stdbool.h>
#include <stdint.h>

#include "common/x86.h"

#define IOAPIC_PINS 24

struct board;

struct msi {
	uint32_t address;
	uint32_t data;
};

struct ioapic {
	uint64_t entries[IOAPIC_PINS];
	uint32_t pins; /* the asserted ones */
	uint32_t id;
	uint8_t selected;
};

void ioapic_attach(struct board *board);
void ioapic_set_pin(struct board *board, unsigned int pin, bool asserted);

/* A local APIC has ended a level-triggered interrupt. */
void ioapic_eoi(struct board *board, uint8_t vector);

/* Whether a pin is level-triggered, so that its EOI must come back, and its message if so. */
bool ioapic_level_route(const struct ioapic *ioapic, unsigned int pin, struct msi *msi);

/* A bit for each pin. */
uint32_t ioapic_unmasked_pins(const struct ioapic *ioapic);

#endif
