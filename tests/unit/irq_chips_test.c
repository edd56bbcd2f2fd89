// SPDX-License-Identifier: GPL-2.0-only
/* The PICs and the I/O APIC. */
#include "breadboard.h"

#define PIC (&bread.board.pic)
#define ENTRY_LOW(pin) (0x10 + 2 * (pin))
#define LEVEL 0x8000
#define REMOTE_IRR 0x4000
#define MASKED 0x10000

static void pulse(unsigned int irq)
{
	board_set_irq(&bread.board, irq, true);
	board_set_irq(&bread.board, irq, false);
}

static void mmio_write(uint32_t offset, uint32_t value)
{
	bus_write(&bread.board.mmio, IOAPIC_BASE + offset, (const uint8_t *)&value, sizeof(value));
}

static void ioapic_put(uint8_t index, uint32_t value)
{
	mmio_write(0, index);
	mmio_write(0x10, value);
}

static uint32_t ioapic_get(uint8_t index)
{
	uint32_t value;

	mmio_write(0, index);
	bus_read(&bread.board.mmio, IOAPIC_BASE + 0x10, (uint8_t *)&value, sizeof(value));
	return value;
}

static void pic_starts_with_only_the_timer_on_vector_8(void **state)
{
	(void)state;
	pulse(IRQ_SERIAL);
	assert_false(pic_pending(PIC));
	wait_ns(55 * MS);
	assert_true(pic_pending(PIC));
	assert_int_equal(pic_acknowledge(PIC), 8);
}

static void pic_ranks_the_slave_between_lines_1_and_3(void **state)
{
	(void)state;
	remap_pics(0xffff);
	pulse(3);
	pulse(12);
	pulse(8);
	pulse(1);
	assert_int_equal(take_irq(), 1);
	assert_int_equal(take_irq(), 8);
	assert_int_equal(take_irq(), 12);
	assert_int_equal(take_irq(), 3);
	assert_int_equal(take_irq(), -1);
}

static void pic_nests_only_more_urgent_lines_before_eoi(void **state)
{
	(void)state;
	remap_pics(0xffff);
	pulse(4);
	assert_int_equal(pic_acknowledge(PIC), 0x24);
	pulse(4);
	pulse(5);
	assert_false(pic_pending(PIC));
	assert_int_equal(port_in(0x20), 0x30);
	pulse(1);
	assert_int_equal(pic_acknowledge(PIC), 0x21);
	port_out(0x20, 0x0b);
	assert_int_equal(port_in(0x20), 0x12);
	port_out(0x20, 0x64);
	assert_int_equal(port_in(0x20), 0x02);
	port_out(0x20, 0x20);
	assert_int_equal(take_irq(), 4);
}

static void pic_keeps_a_masked_edge(void **state)
{
	(void)state;
	remap_pics(0);
	pulse(10);
	assert_false(pic_pending(PIC));
	port_out(0xa1, 0);
	assert_true(pic_pending(PIC));
	port_out(0xa1, 0xff);
	assert_false(pic_pending(PIC));
	port_out(0xa1, 0);
	assert_int_equal(take_irq(), 10);
}

static void pic_repeats_a_level_but_not_an_edge(void **state)
{
	(void)state;
	remap_pics(0xffff);
	board_set_irq(&bread.board, 5, true);
	assert_int_equal(take_irq(), 5);
	assert_int_equal(take_irq(), -1);
	port_out(0x4d0, 0xff);
	assert_int_equal(port_in(0x4d0), 0xf8);
	assert_int_equal(take_irq(), 5);
	assert_int_equal(take_irq(), 5);
	board_set_irq(&bread.board, 5, false);
	assert_int_equal(take_irq(), -1);
}

static void pic_rotates_polls_and_ends_by_itself(void **state)
{
	(void)state;
	remap_pics(0xffff);
	port_out(0x20, 0xc4);
	pulse(1);
	pulse(5);
	port_out(0x20, 0x0c);
	assert_int_equal(port_in(0x20), 0x85);

	port_out(0x20, 0x11);
	port_out(0x21, 0x40);
	port_out(0x21, 0x04);
	port_out(0x21, 0x03);
	pulse(3);
	pulse(6);
	assert_int_equal(pic_acknowledge(PIC), 0x43);
	assert_true(pic_pending(PIC));
	assert_int_equal(pic_acknowledge(PIC), 0x46);
}

static void pic_special_mask_lets_lower_lines_in(void **state)
{
	(void)state;
	remap_pics(0xffff);
	pulse(1);
	pic_acknowledge(PIC);
	pulse(5);
	port_out(0x21, 0x02);
	assert_false(pic_pending(PIC));
	port_out(0x20, 0x68);
	assert_int_equal(take_irq(), 5);
}

static void ioapic_describes_itself(void **state)
{
	(void)state;
	assert_int_equal(ioapic_get(1), 0x170020);
	assert_int_equal(ioapic_get(ENTRY_LOW(23)), MASKED);
	ioapic_put(0, UINT32_MAX);
	assert_int_equal(ioapic_get(0), 0x0f000000);
	ioapic_put(ENTRY_LOW(7), UINT32_MAX);
	assert_int_equal(ioapic_get(ENTRY_LOW(7)), 0x1afff);
}

static void ioapic_sends_each_unmasked_edge(void **state)
{
	(void)state;
	pulse(IRQ_PIT);
	ioapic_put(ENTRY_LOW(2) + 1, 3U << 24);
	ioapic_put(ENTRY_LOW(2), 0x930);
	assert_int_equal(bread.msi_count, 0);
	pulse(IRQ_PIT);
	pulse(IRQ_PIT);
	assert_int_equal(bread.msi_count, 2);
	assert_int_equal(bread.last_msi.address, 0xfee03004);
	assert_int_equal(bread.last_msi.data, 0x4130);
	assert_int_equal(bread.reroutes, 0);
}

static void ioapic_holds_a_level_until_eoi(void **state)
{
	struct msi route;

	(void)state;
	board_set_irq(&bread.board, 5, true);
	ioapic_put(ENTRY_LOW(5), MASKED | LEVEL | 0x41);
	assert_int_equal(bread.msi_count, 0);
	ioapic_put(ENTRY_LOW(5), LEVEL | 0x41);
	assert_int_equal(bread.reroutes, 1);
	assert_true(ioapic_level_route(&bread.board.ioapic, 5, &route));
	assert_int_equal(route.data, 0xc041);

	board_set_irq(&bread.board, 5, true);
	ioapic_eoi(&bread.board, 0x42);
	assert_int_equal(bread.msi_count, 1);
	ioapic_eoi(&bread.board, 0x41);
	assert_int_equal(bread.msi_count, 2);

	board_set_irq(&bread.board, 5, false);
	assert_true(ioapic_get(ENTRY_LOW(5)) & REMOTE_IRR);
	mmio_write(0x40, 0x41);
	assert_false(ioapic_get(ENTRY_LOW(5)) & REMOTE_IRR);
	assert_int_equal(bread.msi_count, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(pic_starts_with_only_the_timer_on_vector_8),
		board_test(pic_ranks_the_slave_between_lines_1_and_3),
		board_test(pic_nests_only_more_urgent_lines_before_eoi),
		board_test(pic_keeps_a_masked_edge),
		board_test(pic_repeats_a_level_but_not_an_edge),
		board_test(pic_rotates_polls_and_ends_by_itself),
		board_test(pic_special_mask_lets_lower_lines_in),
		board_test(ioapic_describes_itself),
		board_test(ioapic_sends_each_unmasked_edge),
		board_test(ioapic_holds_a_level_until_eoi),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
