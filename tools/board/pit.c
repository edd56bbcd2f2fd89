// SPDX-License-Identifier: GPL-2.0-only
#include "board/pit.h"

#include <sys/param.h>

#include "board/board.h"

#define PORT_COUNTERS 0x40
#define PORT_CONTROL 0x43
#define PORT_B 0x61

#define CONTROL_CHANNEL_SHIFT 6
#define CONTROL_LOW 0x10
#define CONTROL_HIGH 0x20
#define CONTROL_WORD (CONTROL_LOW | CONTROL_HIGH)
#define CONTROL_MODE_SHIFT 1
#define CONTROL_KEPT 0x3f

#define READ_BACK 3 /* in place of a channel */
#define READ_BACK_NO_COUNT 0x20
#define READ_BACK_NO_STATUS 0x10
#define READ_BACK_CHANNEL_0 0x02

#define STATUS_OUTPUT 0x80
#define STATUS_NULL_COUNT 0x40

#define PORT_B_GATE 0x01
#define PORT_B_WRITABLE 0x0f
#define PORT_B_REFRESH 0x10
#define PORT_B_OUTPUT 0x20
#define REFRESH_TICKS 18

#define LONGEST_PERIOD 0x10000

/* Faster interrupts would leave the guest no time to run. */
#define MIN_INTERRUPT_GAP_NS 200000

enum pit_mode {
	MODE_TERMINAL_COUNT,
	MODE_ONE_SHOT,
	MODE_RATE,
	MODE_SQUARE_WAVE,
	MODE_SOFTWARE_STROBE,
	MODE_HARDWARE_STROBE,
};

static enum pit_mode mode_of(const struct pit_channel *channel)
{
	unsigned int mode = channel->control >> CONTROL_MODE_SHIFT & 7;

	/* 6 and 7 are other names for 2 and 3. */
	return mode > MODE_HARDWARE_STROBE ? mode - 4 : mode;
}

static bool is_periodic(const struct pit_channel *channel)
{
	return mode_of(channel) == MODE_RATE || mode_of(channel) == MODE_SQUARE_WAVE;
}

static bool starts_by_gate(const struct pit_channel *channel)
{
	return mode_of(channel) == MODE_ONE_SHOT || mode_of(channel) == MODE_HARDWARE_STROBE;
}

static uint64_t elapsed(const struct pit_channel *channel, uint64_t now)
{
	return channel->ticks_before +
	       (channel->counting ? ticks_in(now - channel->started, PIT_HZ) : 0);
}

static uint16_t count_of(const struct pit_channel *channel, uint64_t now)
{
	uint64_t ticks = elapsed(channel, now);

	if (!channel->period)
		return 0;
	if (mode_of(channel) == MODE_SQUARE_WAVE)
		ticks *= 2;
	return channel->period - (is_periodic(channel) ? ticks % channel->period : ticks);
}

static bool output_of(const struct pit_channel *channel, uint64_t now)
{
	uint64_t ticks = elapsed(channel, now);

	if (mode_of(channel) == MODE_TERMINAL_COUNT)
		return channel->period && ticks >= channel->period;
	if (!channel->period || !channel->counting)
		return true;
	switch (mode_of(channel)) {
	case MODE_ONE_SHOT:
		return ticks >= channel->period;
	case MODE_RATE:
		return ticks % channel->period != channel->period - 1;
	case MODE_SQUARE_WAVE:
		return ticks % channel->period < (channel->period + 1) / 2;
	default:
		return ticks != channel->period;
	}
}

/* Finds when channel 0 next runs out. Periods that have passed meanwhile are not made up for. */
static void schedule(struct board *board)
{
	const struct pit_channel *channel = &board->pit.channels[0];
	uint64_t ticks = elapsed(channel, board->now);

	board->pit.deadline = BOARD_NEVER;
	if (channel->counting && (is_periodic(channel) || ticks < channel->period))
		board->pit.deadline =
			channel->started + time_of(roundup(ticks + 1, channel->period), PIT_HZ);
}

void pit_advance(struct board *board)
{
	if (board->now < board->pit.deadline)
		return;
	board_set_irq(board, IRQ_PIT, true);
	board_set_irq(board, IRQ_PIT, false);
	schedule(board);
	board->pit.deadline = MAX(board->pit.deadline, board->now + MIN_INTERRUPT_GAP_NS);
}

static void load(struct pit_channel *channel, uint16_t count, uint64_t now)
{
	channel->period = count ? count : LONGEST_PERIOD;
	channel->started = now;
	channel->ticks_before = 0;
	channel->counting = channel->gate && !starts_by_gate(channel);
}

static void set_gate(struct pit_channel *channel, bool gate, uint64_t now)
{
	if (gate == channel->gate)
		return;
	channel->gate = gate;
	if (gate) {
		if (is_periodic(channel) || starts_by_gate(channel))
			channel->ticks_before = 0;
		channel->started = now;
		channel->counting = channel->period;
	} else if (!starts_by_gate(channel)) {
		channel->ticks_before = elapsed(channel, now);
		channel->counting = false;
	}
}

static bool takes_words(const struct pit_channel *channel)
{
	return (channel->control & CONTROL_WORD) == CONTROL_WORD;
}

static void latch_count(struct pit_channel *channel, uint64_t now)
{
	if (channel->latched_bytes)
		return;
	channel->latched_count = count_of(channel, now);
	channel->latched_bytes = takes_words(channel) ? 2 : 1;
	channel->read_high = false;
}

static void read_back(struct board *board, uint8_t command)
{
	for (unsigned int i = 0; i < PIT_CHANNELS; i++) {
		struct pit_channel *channel = &board->pit.channels[i];

		if (!(command & READ_BACK_CHANNEL_0 << i))
			continue;
		if (!(command & READ_BACK_NO_COUNT))
			latch_count(channel, board->now);
		if (!(command & READ_BACK_NO_STATUS) && !channel->latched_status)
			channel->latched_status =
				channel->control | (channel->period ? 0 : STATUS_NULL_COUNT) |
				(output_of(channel, board->now) ? STATUS_OUTPUT : 0);
	}
}

static void control_write(struct board *board, uint64_t port, uint32_t value)
{
	unsigned int index = value >> CONTROL_CHANNEL_SHIFT;
	struct pit_channel *channel;

	(void)port;
	if (index == READ_BACK) {
		read_back(board, value);
		return;
	}
	channel = &board->pit.channels[index];
	if (!(value & CONTROL_WORD)) {
		latch_count(channel, board->now);
		return;
	}
	*channel = (struct pit_channel){ .control = value & CONTROL_KEPT, .gate = channel->gate };
	if (index == 0)
		schedule(board);
}

static void counter_write(struct board *board, uint64_t port, uint32_t value)
{
	struct pit_channel *channel = &board->pit.channels[port - PORT_COUNTERS];

	if (takes_words(channel)) {
		channel->write_high = !channel->write_high;
		if (channel->write_high) {
			channel->written_low = value;
			return;
		}
	}
	load(channel, channel->control & CONTROL_HIGH ? value << 8 | channel->written_low : value,
	     board->now);
	if (port == PORT_COUNTERS)
		schedule(board);
}

static uint32_t counter_read(struct board *board, uint64_t port)
{
	struct pit_channel *channel = &board->pit.channels[port - PORT_COUNTERS];
	uint8_t status = channel->latched_status;
	uint16_t count = count_of(channel, board->now);
	bool high = channel->control & CONTROL_HIGH;

	if (status) {
		channel->latched_status = 0;
		return status;
	}
	if (channel->latched_bytes) {
		channel->latched_bytes--;
		count = channel->latched_count;
	}
	if (takes_words(channel)) {
		high = channel->read_high;
		channel->read_high = !high;
	}
	return high ? count >> 8 : count & 0xff;
}

static uint32_t port_b_read(struct board *board, uint64_t port)
{
	bool refresh = ticks_in(board->now, PIT_HZ) / REFRESH_TICKS % 2;

	(void)port;
	return board->pit.port_b | (refresh ? PORT_B_REFRESH : 0) |
	       (output_of(&board->pit.channels[2], board->now) ? PORT_B_OUTPUT : 0);
}

static void port_b_write(struct board *board, uint64_t port, uint32_t value)
{
	(void)port;
	board->pit.port_b = value & PORT_B_WRITABLE;
	set_gate(&board->pit.channels[2], value & PORT_B_GATE, board->now);
}

static const struct bus_device counter_device = { 1, counter_read, counter_write };
static const struct bus_device control_device = { 1, NULL, control_write };
static const struct bus_device port_b_device = { 1, port_b_read, port_b_write };

void pit_attach(struct board *board)
{
	for (unsigned int i = 0; i < PIT_CHANNELS; i++) {
		board->pit.channels[i].control = CONTROL_WORD | MODE_RATE << CONTROL_MODE_SHIFT;
		board->pit.channels[i].gate = i != 2;
	}
	/* Many small kernels count on the 18.2 Hz tick that firmware leaves running. */
	load(&board->pit.channels[0], 0, board->now);
	schedule(board);
	bus_claim(&board->ports, PORT_COUNTERS, PIT_CHANNELS, &counter_device);
	bus_claim(&board->ports, PORT_CONTROL, 1, &control_device);
	bus_claim(&board->ports, PORT_B, 1, &port_b_device);
}
