// SPDX-License-Identifier: GPL-2.0-only
#include "breadboard.h"

struct breadboard bread;

static void transmit(struct board *board, uint8_t byte)
{
	(void)board;
	bread.sent[bread.sent_count++ % (sizeof(bread.sent) - 1)] = (char)byte;
}

static void send_msi(struct board *board, struct msi msi)
{
	(void)board;
	bread.last_msi = msi;
	bread.msi_count++;
}

static void reroute(struct board *board)
{
	(void)board;
	bread.reroutes++;
}

int breadboard_reset(void **state)
{
	static const struct board_outputs outputs = { transmit, send_msi, reroute };

	(void)state;
	bread = (struct breadboard){};
	board_init(&bread.board, &outputs, BREADBOARD_DATE);
	return 0;
}

uint8_t port_in(uint16_t port)
{
	uint8_t value;

	bus_read(&bread.board.ports, port, &value, 1);
	return value;
}

void port_out(uint16_t port, uint8_t value)
{
	bus_write(&bread.board.ports, port, &value, 1);
}

void wait_ns(uint64_t ns)
{
	board_advance(&bread.board, bread.board.now + ns);
}

static void remap_pic(uint16_t port, uint8_t vector, uint8_t wiring, uint8_t mask)
{
	port_out(port, 0x11);
	port_out(port + 1, vector);
	port_out(port + 1, wiring);
	port_out(port + 1, 0x01);
	port_out(port + 1, mask);
}

void remap_pics(uint16_t unmasked)
{
	remap_pic(0x20, 0x20, 1 << IRQ_CASCADE, ~(unmasked | 1 << IRQ_CASCADE));
	remap_pic(0xa0, 0x28, IRQ_CASCADE, ~unmasked >> 8);
}

int take_irq(void)
{
	int irq;

	if (!pic_pending(&bread.board.pic))
		return -1;
	irq = pic_acknowledge(&bread.board.pic) - 0x20;
	if (irq >= 8)
		port_out(0xa0, 0x20);
	port_out(0x20, 0x20);
	return irq;
}
