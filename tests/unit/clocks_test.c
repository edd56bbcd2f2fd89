// SPDX-License-Identifier: GPL-2.0-only
/* The PIT and the RTC. */
#include "breadboard.h"

static void pit_load(unsigned int channel, unsigned int mode, uint16_t count)
{
	port_out(0x43, channel << 6 | 0x30 | mode << 1);
	port_out(0x40 + channel, count);
	port_out(0x40 + channel, count >> 8);
}

static unsigned int pit_count(unsigned int channel)
{
	unsigned int low = port_in(0x40 + channel);

	return low | port_in(0x40 + channel) << 8;
}

static uint8_t cmos_get(uint8_t index)
{
	port_out(0x70, index);
	return port_in(0x71);
}

static void cmos_put(uint8_t index, uint8_t value)
{
	port_out(0x70, index);
	port_out(0x71, value);
}

/* Goes from deadline to deadline, as the runner does. */
static unsigned int irqs_within(uint64_t ns)
{
	uint64_t end = bread.board.now + ns;
	unsigned int count = 0;

	while (board_deadline(&bread.board) <= end) {
		int irq;

		board_advance(&bread.board, board_deadline(&bread.board));
		irq = take_irq();
		if (irq == IRQ_RTC)
			cmos_get(0x0c);
		count += irq >= 0;
	}
	board_advance(&bread.board, end);
	return count;
}

static void pit_ticks_at_its_rate(void **state)
{
	(void)state;
	remap_pics(1 << IRQ_PIT);
	assert_int_equal(irqs_within(10000 * MS), 182);
	pit_load(0, 2, 1193);
	assert_int_equal(irqs_within(1000 * MS), 1000);
	pit_load(0, 3, 11931);
	assert_int_equal(irqs_within(1000 * MS), 100);
}

static void pit_fires_once_in_one_shot_modes(void **state)
{
	(void)state;
	remap_pics(1 << IRQ_PIT);
	for (unsigned int mode = 0; mode <= 4; mode += 4) {
		pit_load(0, mode, 11932);
		assert_int_equal(irqs_within(10 * MS), 0);
		assert_int_equal(irqs_within(MS), 1);
		assert_int_equal(board_deadline(&bread.board), BOARD_NEVER);
	}
}

static void pit_cannot_flood_the_guest(void **state)
{
	(void)state;
	remap_pics(1 << IRQ_PIT);
	pit_load(0, 2, 2);
	assert_int_equal(irqs_within(1000 * MS), 5000);
}

static void pit_latches_count_and_status(void **state)
{
	(void)state;
	pit_load(0, 2, 10000);
	wait_ns(MS);
	port_out(0x43, 0x00);
	wait_ns(MS);
	assert_int_equal(pit_count(0), 10000 - 1193);
	assert_int_equal(pit_count(0), 10000 - 2386);
	port_out(0x43, 0xc2);
	wait_ns(MS);
	assert_int_equal(port_in(0x40), 0xb4);
	assert_int_equal(pit_count(0), 10000 - 2386);
}

static void pit_takes_single_bytes(void **state)
{
	(void)state;
	port_out(0x43, 0x24);
	port_out(0x40, 0x20);
	wait_ns(MS);
	assert_int_equal(port_in(0x40), (0x2000 - 1193) >> 8);
	port_out(0x43, 0x14);
	port_out(0x40, 200);
	wait_ns(MS / 10);
	assert_int_equal(port_in(0x40), 200 - 119);
}

static void pit_channel_2_counts_while_its_gate_is_high(void **state)
{
	(void)state;
	pit_load(2, 0, 11931);
	wait_ns(20 * MS);
	assert_int_equal(pit_count(2), 11931);
	port_out(0x61, 1);
	wait_ns(9 * MS);
	port_out(0x61, 0);
	wait_ns(20 * MS);
	port_out(0x61, 1);
	assert_int_equal(port_in(0x61) & 0x21, 0x01);
	wait_ns(MS);
	assert_int_equal(port_in(0x61) & 0x21, 0x21);
}

static void pit_channel_2_starts_a_one_shot_on_a_rising_gate(void **state)
{
	(void)state;
	pit_load(2, 1, 1193);
	assert_true(port_in(0x61) & 0x20);
	port_out(0x61, 1);
	port_out(0x61, 0);
	assert_false(port_in(0x61) & 0x20);
	wait_ns(MS);
	assert_true(port_in(0x61) & 0x20);
}

static void rtc_shows_the_date_in_each_format(void **state)
{
	(void)state;
	assert_int_equal(cmos_get(0x00), 0x58);
	assert_int_equal(cmos_get(0x04), 0x23);
	assert_int_equal(cmos_get(0x06), 5);
	assert_int_equal(cmos_get(0x07), 0x29);
	assert_int_equal(cmos_get(0x09), 0x24);
	assert_int_equal(cmos_get(0x32), 0x20);
	cmos_put(0x0b, 0x04);
	assert_int_equal(cmos_get(0x04), 0x80 | 11);
	wait_ns(2000 * MS);
	assert_int_equal(cmos_get(0x04), 12);
	assert_int_equal(cmos_get(0x07), 1);
	assert_int_equal(cmos_get(0x88), 3);
}

static void rtc_can_be_set(void **state)
{
	(void)state;
	cmos_put(0x0b, 0x82);
	cmos_put(0x07, 0x31);
	cmos_put(0x08, 0x12);
	cmos_put(0x09, 0x99);
	cmos_put(0x32, 0x19);
	wait_ns(5000 * MS);
	cmos_put(0x0b, 0x02);
	assert_int_equal(cmos_get(0x00), 0x58);
	wait_ns(2000 * MS);
	assert_int_equal(cmos_get(0x09), 0x00);
	assert_int_equal(cmos_get(0x32), 0x20);
	cmos_put(0x40, 0x5a);
	assert_int_equal(cmos_get(0x40), 0x5a);
}

static void rtc_warns_of_an_update(void **state)
{
	(void)state;
	wait_ns(999 * MS);
	assert_int_equal(cmos_get(0x0a), 0x26);
	wait_ns(MS - 1000);
	assert_int_equal(cmos_get(0x0a), 0xa6);
	wait_ns(1000);
	assert_int_equal(cmos_get(0x0a), 0x26);
}

static void rtc_interrupts_by_period_update_and_alarm(void **state)
{
	(void)state;
	remap_pics(1 << IRQ_RTC);
	cmos_put(0x0b, 0x42);
	assert_int_equal(irqs_within(1000 * MS), 1024);
	cmos_put(0x0b, 0x12);
	assert_int_equal(irqs_within(3000 * MS), 3);
	cmos_put(0x01, 0x30);
	cmos_put(0x03, 0xff);
	cmos_put(0x0b, 0x22);
	assert_int_equal(irqs_within(120000 * MS), 2);
}

static void rtc_waits_for_register_c_to_be_read(void **state)
{
	(void)state;
	remap_pics(1 << IRQ_RTC);
	cmos_put(0x0b, 0x42);
	wait_ns(MS);
	assert_int_equal(take_irq(), IRQ_RTC);
	wait_ns(10 * MS);
	assert_int_equal(take_irq(), -1);
	assert_int_equal(cmos_get(0x0c), 0xc0);
	assert_int_equal(cmos_get(0x0c), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(pit_ticks_at_its_rate),
		board_test(pit_fires_once_in_one_shot_modes),
		board_test(pit_cannot_flood_the_guest),
		board_test(pit_latches_count_and_status),
		board_test(pit_takes_single_bytes),
		board_test(pit_channel_2_counts_while_its_gate_is_high),
		board_test(pit_channel_2_starts_a_one_shot_on_a_rising_gate),
		board_test(rtc_shows_the_date_in_each_format),
		board_test(rtc_can_be_set),
		board_test(rtc_warns_of_an_update),
		board_test(rtc_interrupts_by_period_update_and_alarm),
		board_test(rtc_waits_for_register_c_to_be_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
