// SPDX-License-Identifier: GPL-2.0-only
#include "board/ioapic.h"

#include "board/board.h"

#define WINDOW_BYTES 0x1000
#define OFFSET_SELECT 0x00
#define OFFSET_DATA 0x10
#define OFFSET_EOI 0x40

#define REGISTER_ID 0
#define REGISTER_VERSION 1
#define REGISTER_ARBITRATION 2
#define REGISTER_ENTRIES 0x10

#define ID_MASK 0x0f000000U
#define VERSION ((IOAPIC_PINS - 1) << 16 | 0x20)

#define ENTRY_VECTOR 0xffULL
#define ENTRY_DELIVERY_MODE (7ULL << 8)
#define ENTRY_LOGICAL (1ULL << 11)
#define ENTRY_ACTIVE_LOW (1ULL << 13)
#define ENTRY_REMOTE_IRR (1ULL << 14)
#define ENTRY_LEVEL (1ULL << 15)
#define ENTRY_MASKED (1ULL << 16)
#define ENTRY_DESTINATION_SHIFT 56
#define ENTRY_MESSAGE                                                       \
	(ENTRY_VECTOR | ENTRY_DELIVERY_MODE | ENTRY_LOGICAL | ENTRY_LEVEL | \
	 0xffULL << ENTRY_DESTINATION_SHIFT)
#define ENTRY_WRITABLE (ENTRY_MESSAGE | ENTRY_ACTIVE_LOW | ENTRY_MASKED)

#define MSI_DESTINATION_SHIFT 12
#define MSI_LOGICAL (1U << 2)
#define MSI_ASSERT (1U << 14)

static struct msi message_of(uint64_t entry)
{
	return (struct msi){
		.address = LOCAL_APIC_BASE | (entry & ENTRY_LOGICAL ? MSI_LOGICAL : 0) |
			   entry >> ENTRY_DESTINATION_SHIFT << MSI_DESTINATION_SHIFT,
		.data = (entry & (ENTRY_VECTOR | ENTRY_DELIVERY_MODE | ENTRY_LEVEL)) | MSI_ASSERT,
	};
}

bool ioapic_level_route(const struct ioapic *ioapic, unsigned int pin, struct msi *msi)
{
	if (!(ioapic->entries[pin] & ENTRY_LEVEL))
		return false;
	*msi = message_of(ioapic->entries[pin]);
	return true;
}

uint32_t ioapic_unmasked_pins(const struct ioapic *ioapic)
{
	uint32_t pins = 0;

	for (unsigned int pin = 0; pin < IOAPIC_PINS; pin++)
		pins |= !(ioapic->entries[pin] & ENTRY_MASKED) << pin;
	return pins;
}

static void serve_level(struct board *board, unsigned int pin)
{
	uint64_t *entry = &board->ioapic.entries[pin];

	if ((*entry & (ENTRY_LEVEL | ENTRY_MASKED | ENTRY_REMOTE_IRR)) != ENTRY_LEVEL ||
	    !(board->ioapic.pins & 1U << pin))
		return;
	*entry |= ENTRY_REMOTE_IRR;
	board->outputs->send_msi(board, message_of(*entry));
}

void ioapic_set_pin(struct board *board, unsigned int pin, bool asserted)
{
	struct ioapic *ioapic = &board->ioapic;
	uint32_t bit = 1U << pin;
	bool rises = asserted && !(ioapic->pins & bit);

	ioapic->pins = asserted ? ioapic->pins | bit : ioapic->pins & ~bit;
	if (rises && !(ioapic->entries[pin] & (ENTRY_LEVEL | ENTRY_MASKED)))
		board->outputs->send_msi(board, message_of(ioapic->entries[pin]));
	serve_level(board, pin);
}

void ioapic_eoi(struct board *board, uint8_t vector)
{
	for (unsigned int pin = 0; pin < IOAPIC_PINS; pin++) {
		if ((board->ioapic.entries[pin] & ENTRY_VECTOR) != vector)
			continue;
		board->ioapic.entries[pin] &= ~ENTRY_REMOTE_IRR;
		serve_level(board, pin);
	}
}

/* IOAPIC_PINS or more if the selected register is not half of an entry. */
static unsigned int selected_pin(const struct ioapic *ioapic)
{
	return (unsigned int)(ioapic->selected - REGISTER_ENTRIES) / 2;
}

static unsigned int selected_shift(const struct ioapic *ioapic)
{
	return ioapic->selected % 2 * 32;
}

static void write_entry(struct board *board, unsigned int pin, uint32_t value)
{
	unsigned int shift = selected_shift(&board->ioapic);
	uint64_t writable = ENTRY_WRITABLE & (uint64_t)UINT32_MAX << shift;
	uint64_t old = board->ioapic.entries[pin];
	uint64_t entry = (old & ~writable) | ((uint64_t)value << shift & writable);

	if (!(entry & ENTRY_LEVEL))
		entry &= ~ENTRY_REMOTE_IRR;
	board->ioapic.entries[pin] = entry;
	if ((old | entry) & ENTRY_LEVEL && (old ^ entry) & ENTRY_MESSAGE)
		board->outputs->reroute(board);
	serve_level(board, pin);
}

static uint32_t read_selected(const struct ioapic *ioapic)
{
	if (selected_pin(ioapic) < IOAPIC_PINS)
		return ioapic->entries[selected_pin(ioapic)] >> selected_shift(ioapic);
	if (ioapic->selected == REGISTER_ID || ioapic->selected == REGISTER_ARBITRATION)
		return ioapic->id;
	return ioapic->selected == REGISTER_VERSION ? VERSION : 0;
}

static uint32_t ioapic_read(struct board *board, uint64_t address)
{
	if (address == IOAPIC_BASE + OFFSET_SELECT)
		return board->ioapic.selected;
	return address == IOAPIC_BASE + OFFSET_DATA ? read_selected(&board->ioapic) : 0;
}

static void ioapic_write(struct board *board, uint64_t address, uint32_t value)
{
	struct ioapic *ioapic = &board->ioapic;

	switch (address - IOAPIC_BASE) {
	case OFFSET_SELECT:
		ioapic->selected = value;
		break;
	case OFFSET_DATA:
		if (selected_pin(ioapic) < IOAPIC_PINS)
			write_entry(board, selected_pin(ioapic), value);
		else if (ioapic->selected == REGISTER_ID)
			ioapic->id = value & ID_MASK;
		break;
	case OFFSET_EOI:
		ioapic_eoi(board, value);
		break;
	}
}

static const struct bus_device ioapic_device = { 4, ioapic_read, ioapic_write };

void ioapic_attach(struct board *board)
{
	for (unsigned int pin = 0; pin < IOAPIC_PINS; pin++)
		board->ioapic.entries[pin] = ENTRY_MASKED;
	bus_claim(&board->mmio, IOAPIC_BASE, WINDOW_BYTES, &ioapic_device);
}
