// SPDX-License-Identifier: GPL-2.0-only
#include "board/pic.h"

#include "board/board.h"

#define PORT_MASTER 0x20
#define PORT_SLAVE 0xa0
#define PORT_TRIGGER_MASTER 0x4d0
#define PORT_TRIGGER_SLAVE 0x4d1

#define LINES 8
#define NO_LINE (-1)

/* The timer, keyboard, cascade, clock and FPU lines are always edge-triggered. */
#define MASTER_LEVEL_CAPABLE 0xf8
#define SLAVE_LEVEL_CAPABLE 0xde

#define ICW1 0x10
#define ICW1_SINGLE 0x02
#define ICW1_WANTS_ICW4 0x01
#define ICW4_AUTO_EOI 0x02
#define AWAIT_ICW2 (1 << 2)
#define AWAIT_ICW3 (1 << 3)
#define AWAIT_ICW4 (1 << 4)

#define OCW2_ROTATE 0x80
#define OCW2_SPECIFIC 0x40
#define OCW2_EOI 0x20

#define OCW3 0x08
#define OCW3_SET_SPECIAL_MASK 0x40
#define OCW3_SPECIAL_MASK 0x20
#define OCW3_POLL 0x04
#define OCW3_SET_READ 0x02
#define OCW3_READ_IN_SERVICE 0x01

#define POLL_PENDING 0x80

static int most_urgent(const struct pic_chip *chip, uint8_t lines)
{
	for (int rank = 0; lines && rank < LINES; rank++) {
		int line = (chip->top_priority + rank) % LINES;

		if (lines & 1 << line)
			return line;
	}
	return NO_LINE;
}

static uint8_t requests(const struct pic_chip *chip)
{
	return (chip->edges & ~chip->level_triggered) | (chip->lines & chip->level_triggered);
}

static uint8_t blocking(const struct pic_chip *chip)
{
	return chip->special_mask ? chip->in_service & ~chip->mask : chip->in_service;
}

static int pending_line(const struct pic_chip *chip)
{
	int line = most_urgent(chip, (requests(chip) & ~chip->mask) | blocking(chip));

	return line == NO_LINE || blocking(chip) & 1 << line ? NO_LINE : line;
}

/* The master's request follows the slave's output, so a withdrawn one leaves nothing spurious. */
static void cascade(struct pic *pic)
{
	pic->master.edges &= ~(1 << IRQ_CASCADE);
	if (pending_line(&pic->slave) != NO_LINE)
		pic->master.edges |= 1 << IRQ_CASCADE;
}

void pic_set_line(struct pic *pic, unsigned int irq, bool level)
{
	struct pic_chip *chip = irq < LINES ? &pic->master : &pic->slave;
	uint8_t bit = 1 << irq % LINES;

	if (level) {
		chip->edges |= bit & ~chip->lines;
		chip->lines |= bit;
	} else {
		chip->lines &= ~bit;
	}
	cascade(pic);
}

bool pic_pending(const struct pic *pic)
{
	return pending_line(&pic->master) != NO_LINE;
}

static void make_least_urgent(struct pic_chip *chip, int line)
{
	chip->top_priority = (line + 1) % LINES;
}

static int accept_line(struct pic_chip *chip)
{
	int line = pending_line(chip);

	if (line == NO_LINE)
		return NO_LINE;
	chip->edges &= ~(1 << line);
	if (!chip->auto_eoi)
		chip->in_service |= 1 << line;
	else if (chip->rotate_on_auto_eoi)
		make_least_urgent(chip, line);
	return line;
}

uint8_t pic_acknowledge(struct pic *pic)
{
	int line = accept_line(&pic->master);
	uint8_t vector = line == IRQ_CASCADE ? pic->slave.vector_base + accept_line(&pic->slave) :
					       pic->master.vector_base + line;

	cascade(pic);
	return vector;
}

static void write_icw1(struct pic_chip *chip, uint8_t value)
{
	*chip = (struct pic_chip){
		.lines = chip->lines,
		.level_triggered = chip->level_triggered,
		.awaited_words = AWAIT_ICW2 | (value & ICW1_SINGLE ? 0 : AWAIT_ICW3) |
				 (value & ICW1_WANTS_ICW4 ? AWAIT_ICW4 : 0),
	};
}

static void write_ocw2(struct pic_chip *chip, uint8_t value)
{
	int line = value & OCW2_SPECIFIC ? value % LINES : most_urgent(chip, blocking(chip));

	if (!(value & (OCW2_SPECIFIC | OCW2_EOI))) {
		chip->rotate_on_auto_eoi = value & OCW2_ROTATE;
		return;
	}
	if (line == NO_LINE)
		return;
	if (value & OCW2_EOI)
		chip->in_service &= ~(1 << line);
	if (value & OCW2_ROTATE)
		make_least_urgent(chip, line);
}

static void write_ocw3(struct pic_chip *chip, uint8_t value)
{
	chip->poll = value & OCW3_POLL;
	if (value & OCW3_SET_READ)
		chip->read_in_service = value & OCW3_READ_IN_SERVICE;
	if (value & OCW3_SET_SPECIAL_MASK)
		chip->special_mask = value & OCW3_SPECIAL_MASK;
}

static void write_data(struct pic_chip *chip, uint8_t value)
{
	uint8_t word = chip->awaited_words & -chip->awaited_words;

	chip->awaited_words &= ~word;
	if (word == AWAIT_ICW2)
		chip->vector_base = value & ~(LINES - 1);
	else if (word == AWAIT_ICW4)
		chip->auto_eoi = value & ICW4_AUTO_EOI;
	else if (!word)
		chip->mask = value;
}

static struct pic_chip *chip_at(struct board *board, uint64_t port)
{
	return port < PORT_SLAVE ? &board->pic.master : &board->pic.slave;
}

static void pic_write(struct board *board, uint64_t port, uint32_t value)
{
	struct pic_chip *chip = chip_at(board, port);

	if (port & 1)
		write_data(chip, value);
	else if (value & ICW1)
		write_icw1(chip, value);
	else if (value & OCW3)
		write_ocw3(chip, value);
	else
		write_ocw2(chip, value);
	cascade(&board->pic);
}

static uint32_t pic_read(struct board *board, uint64_t port)
{
	struct pic_chip *chip = chip_at(board, port);

	if (chip->poll) {
		int line = accept_line(chip);

		chip->poll = false;
		cascade(&board->pic);
		return line == NO_LINE ? 0 : POLL_PENDING | line;
	}
	if (port & 1)
		return chip->mask;
	return chip->read_in_service ? chip->in_service : requests(chip);
}

static uint32_t trigger_read(struct board *board, uint64_t port)
{
	return port == PORT_TRIGGER_MASTER ? board->pic.master.level_triggered :
					     board->pic.slave.level_triggered;
}

static void trigger_write(struct board *board, uint64_t port, uint32_t value)
{
	if (port == PORT_TRIGGER_SLAVE)
		board->pic.slave.level_triggered = value & SLAVE_LEVEL_CAPABLE;
	else
		board->pic.master.level_triggered = value & MASTER_LEVEL_CAPABLE;
	cascade(&board->pic);
}

static const struct bus_device pic_device = { 1, pic_read, pic_write };
static const struct bus_device trigger_device = { 1, trigger_read, trigger_write };

void pic_attach(struct board *board)
{
	board->pic.master.vector_base = 0x08;
	board->pic.master.mask = 0xff & ~(1 << IRQ_PIT | 1 << IRQ_CASCADE);
	board->pic.slave.vector_base = 0x70;
	board->pic.slave.mask = 0xff;
	bus_claim(&board->ports, PORT_MASTER, 2, &pic_device);
	bus_claim(&board->ports, PORT_SLAVE, 2, &pic_device);
	bus_claim(&board->ports, PORT_TRIGGER_MASTER, 2, &trigger_device);
}
