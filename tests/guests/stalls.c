// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* Bugs that hang a kernel. */
#include "cases.h"
#include "runtime/apic.h"

#define TIMER_VECTOR 0x20
#define PIC_EOI 0x20
#define PIT_CHANNEL_0 0x40
#define PIT_CONTROL 0x43
#define PIT_RATE_GENERATOR 0x34
#define PIT_TICKS_PER_MS 1193
#define SERIAL_STATUS (SERIAL_PORT + 5)
#define SERIAL_RECEIVED 0x01
#define SERIAL_SENT 0x20
#define HANDLER_ROUNDS 20000

static volatile unsigned int ticks;

static void take_ticks(trap_handler *handler)
{
	on_trap(TIMER_VECTOR, handler);
	load_idt(idt_pointer());
}

static void start_pit(uint8_t mask)
{
	outb(PIC_MASTER, 0x11);
	outb(PIC_MASTER + 1, TIMER_VECTOR);
	outb(PIC_MASTER + 1, 4);
	outb(PIC_MASTER + 1, 1);
	outb(PIC_MASTER + 1, mask);
	outb(PIT_CONTROL, PIT_RATE_GENERATOR);
	outb(PIT_CHANNEL_0, 2 * PIT_TICKS_PER_MS & 0xff);
	outb(PIT_CHANNEL_0, 2 * PIT_TICKS_PER_MS >> 8);
}

static void start_apic_timer(uint32_t period)
{
	apic_enable();
	apic_write(APIC_LVT_TIMER, APIC_TIMER_PERIODIC | TIMER_VECTOR);
	apic_write(APIC_TIMER_INITIAL, period);
}

static DISTINCT void await_ticks(unsigned int count)
{
	enable_interrupts();
	while (ticks < count)
		;
	disable_interrupts();
}

static void pic_tick(struct trap_frame *frame)
{
	ticks++;
	if (fixed)
		outb(PIC_MASTER, PIC_EOI);
}

static void apic_tick(struct trap_frame *frame)
{
	ticks++;
	if (fixed)
		apic_write(APIC_EOI, 0);
}

static void slow_tick(struct trap_frame *frame)
{
	for (volatile unsigned int i = 0; i < HANDLER_ROUNDS; i++)
		;
	ticks++;
	apic_write(APIC_EOI, 0);
}

static void no_eoi(void)
{
	take_ticks(pic_tick);
	start_pit(0xfe);
	await_ticks(2);
}

static void no_apic_eoi(void)
{
	take_ticks(apic_tick);
	start_apic_timer(APIC_TICKS_PER_MS);
	while (ticks < 2)
		wait_for_interrupt();
}

static void all_masked(void)
{
	take_ticks(pic_tick);
	start_pit(fixed ? 0xfe : 0xff);
	wait_for_interrupt();
}

static void long_sleep(void)
{
	take_ticks(apic_tick);
	start_apic_timer(fixed ? APIC_TICKS_PER_MS : UINT32_MAX);
	wait_for_interrupt();
}

static void stop(void)
{
	if (!fixed)
		asm volatile("cli; hlt");
}

static void storm(void)
{
	take_ticks(slow_tick);
	start_apic_timer(fixed ? 10 * APIC_TICKS_PER_MS : APIC_TICKS_PER_MS / 5);
	await_ticks(2);
}

static void polling(void)
{
	while (!(inb(SERIAL_STATUS) & (fixed ? SERIAL_SENT : SERIAL_RECEIVED)))
		;
}

static void skip_if_fixed(struct trap_frame *frame)
{
	frame->ip += fixed ? 2 : 0;
}

static void fault_loop(void)
{
	on_trap(VECTOR_UD, skip_if_fixed);
	load_idt(idt_pointer());
	asm volatile("ud2");
}

void guest_main(void)
{
	static const struct bug_case cases[] = {
		CASE(no_eoi), CASE(no_apic_eoi), CASE(all_masked), CASE(long_sleep),
		CASE(stop),   CASE(storm),	 CASE(polling),	   CASE(fault_loop),
	};

	run_case(cases, ARRAY_SIZE(cases));
}
