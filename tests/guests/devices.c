// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32
/* Interrupts of the PIT, the RTC and the serial port, through the PIC and through the I/O APIC. */
#include <linux/serial_reg.h>

#include "runtime/apic.h"
#include "runtime/traps.h"

#define PIT_IRQ 0
#define PIT_PIN 2 /* on the I/O APIC */
#define CASCADE_IRQ 2
#define SERIAL_IRQ 4
#define RTC_IRQ 8

#define PIC_VECTOR(irq) (0x20 + (irq))
#define IOAPIC_VECTOR 0x50
#define PIC_INITIALIZE 0x11
#define PIC_8086_MODE 0x01
#define PIC_EOI 0x20
#define PIC_READ_ISR 0x0b

#define PIT_COUNTER 0x40
#define PIT_CONTROL 0x43
#define PIT_RATE_GENERATOR 0x34
#define PIT_TICKS_PER_MS 1193

#define RTC_INDEX 0x70
#define RTC_DATA 0x71
#define RTC_A 0x0a
#define RTC_B 0x0b
#define RTC_C 0x0c
#define RTC_A_1024_HZ 0x26
#define RTC_B_24_HOURS 0x02
#define RTC_B_PERIODIC 0x40
#define RTC_C_PERIODIC_IRQ 0xc0

#define TICKS 3

static volatile unsigned int last_vector;

static void note_vector(struct trap_frame *frame)
{
	last_vector = frame->vector;
}

static void expect_interrupt(unsigned int vector)
{
	last_vector = 0;
	on_trap(vector, note_vector);
	wait_for_interrupt();
	CHECK_EQUAL(last_vector, vector);
}

static void pic_init(uint16_t pic, uint8_t first_vector, uint8_t cascade)
{
	outb(pic, PIC_INITIALIZE);
	outb(pic + 1, first_vector);
	outb(pic + 1, cascade);
	outb(pic + 1, PIC_8086_MODE);
	outb(pic, PIC_READ_ISR);
}

static void pic_allow(uint16_t irqs)
{
	outb(PIC_MASTER + 1, ~irqs);
	outb(PIC_SLAVE + 1, ~irqs >> 8);
}

static void rtc_write(uint8_t index, uint8_t value)
{
	outb(RTC_INDEX, index);
	outb(RTC_DATA, value);
}

static void rtc_acknowledge(void)
{
	outb(RTC_INDEX, RTC_C);
	CHECK_EQUAL(inb(RTC_DATA) & RTC_C_PERIODIC_IRQ, RTC_C_PERIODIC_IRQ);
}

static void ioapic_route(unsigned int pin, uint32_t entry)
{
	*mmio32(IOAPIC_SELECT) = IOAPIC_ENTRY(pin) + 1;
	*mmio32(IOAPIC_WINDOW) = 0;
	*mmio32(IOAPIC_SELECT) = IOAPIC_ENTRY(pin);
	*mmio32(IOAPIC_WINDOW) = entry;
}

static void pit_through_pic(void)
{
	outb(PIT_CONTROL, PIT_RATE_GENERATOR);
	outb(PIT_COUNTER, PIT_TICKS_PER_MS & 0xff);
	outb(PIT_COUNTER, PIT_TICKS_PER_MS >> 8);
	pic_allow(1 << PIT_IRQ);
	for (unsigned int tick = 0; tick < TICKS; tick++) {
		expect_interrupt(PIC_VECTOR(PIT_IRQ));
		CHECK_EQUAL(inb(PIC_MASTER), 1 << PIT_IRQ);
		outb(PIC_MASTER, PIC_EOI);
		CHECK_EQUAL(inb(PIC_MASTER), 0);
	}
}

/* The PIT goes on running from here on, so these also show that a masked line stays quiet. */
static void rtc_through_pic(void)
{
	pic_allow(1 << CASCADE_IRQ | 1 << RTC_IRQ);
	rtc_write(RTC_A, RTC_A_1024_HZ);
	rtc_write(RTC_B, RTC_B_24_HOURS | RTC_B_PERIODIC);
	for (unsigned int tick = 0; tick < TICKS; tick++) {
		expect_interrupt(PIC_VECTOR(RTC_IRQ));
		CHECK_EQUAL(inb(PIC_MASTER), 1 << CASCADE_IRQ);
		CHECK_EQUAL(inb(PIC_SLAVE), 1 << (RTC_IRQ - 8));
		rtc_acknowledge();
		outb(PIC_SLAVE, PIC_EOI);
		outb(PIC_MASTER, PIC_EOI);
	}
	pic_allow(0);
}

static void pit_through_ioapic(void)
{
	ioapic_route(PIT_PIN, IOAPIC_VECTOR);
	for (unsigned int tick = 0; tick < TICKS; tick++) {
		expect_interrupt(IOAPIC_VECTOR);
		apic_write(APIC_EOI, 0);
	}
	ioapic_route(PIT_PIN, APIC_MASKED);
	take_pending_interrupts();
	apic_write(APIC_EOI, 0);
}

/* An empty transmitter holds its line up until the guest acts, so each EOI brings it back. */
static void serial_level_through_ioapic(void)
{
	const unsigned int vector = IOAPIC_VECTOR + 1;

	ioapic_route(SERIAL_IRQ, APIC_LEVEL_TRIGGERED | vector);
	outb(SERIAL_PORT + UART_MCR, UART_MCR_OUT2);
	outb(SERIAL_PORT + UART_IER, UART_IER_THRI);
	for (unsigned int tick = 0; tick < TICKS; tick++) {
		apic_write(APIC_EOI, 0);
		expect_interrupt(vector);
		CHECK(*mmio32(IOAPIC_WINDOW) & APIC_REMOTE_IRR);
	}
	CHECK_EQUAL(inb(SERIAL_PORT + UART_IIR) & (UART_IIR_ID | UART_IIR_NO_INT), UART_IIR_THRI);
	apic_write(APIC_EOI, 0);
	last_vector = 0;
	take_pending_interrupts();
	CHECK_EQUAL(last_vector, 0);
	CHECK(!(*mmio32(IOAPIC_WINDOW) & APIC_REMOTE_IRR));
}

/* LINT0 is left as it was at the start, as most small kernels leave it. */
void guest_main(void)
{
	pic_init(PIC_MASTER, PIC_VECTOR(0), 1 << CASCADE_IRQ);
	pic_init(PIC_SLAVE, PIC_VECTOR(8), CASCADE_IRQ);
	pit_through_pic();
	rtc_through_pic();

	apic_enable();
	pit_through_ioapic();
	serial_level_through_ioapic();
}
