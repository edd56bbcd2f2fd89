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
#define MESSAGE_BYTES 100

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

static void take_long(void)
{
	for (volatile unsigned int i = 0; i < HANDLER_ROUNDS; i++)
		;
	ticks++;
}

static void slow_tick(struct trap_frame *frame)
{
	take_long();
	apic_write(APIC_EOI, 0);
}

static void no_eoi(void)
{
	take_ticks(pic_tick);
	start_pit(0xfe);
	await_ticks(2);
}

static void forgetful_tick(struct trap_frame *frame)
{
	if (++ticks < 4 || fixed)
		outb(PIC_MASTER, PIC_EOI);
}

static void last_eoi_missing(void)
{
	take_ticks(forgetful_tick);
	start_pit(0xfe);
	while (ticks < 5)
		wait_for_interrupt();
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

static void hasty_tick(struct trap_frame *frame)
{
	apic_write(APIC_EOI, 0);
	take_long();
}

static void storm_after_eoi(void)
{
	take_ticks(hasty_tick);
	start_apic_timer(fixed ? 10 * APIC_TICKS_PER_MS : APIC_TICKS_PER_MS / 5);
	await_ticks(2);
}

static void hasty_pit_tick(struct trap_frame *frame)
{
	outb(PIC_MASTER, PIC_EOI);
	for (unsigned int i = 0; i < (fixed ? 1 : 8); i++)
		take_long();
}

static void pit_storm(void)
{
	take_ticks(hasty_pit_tick);
	start_pit(0xfe);
	await_ticks(fixed ? 2 : UINT32_MAX);
}

static void good_tick(struct trap_frame *frame)
{
	ticks++;
	apic_write(APIC_EOI, 0);
}

static DISTINCT void spin_lock(volatile int *lock)
{
	while (__sync_lock_test_and_set(lock, 1))
		asm volatile("pause");
}

static volatile int heap_lock;

static void locking_tick(struct trap_frame *frame)
{
	spin_lock(&heap_lock);
	heap_lock = 0;
	good_tick(frame);
}

static void lock_in_handler(void)
{
	take_ticks(locking_tick);
	start_apic_timer(APIC_TICKS_PER_MS);
	if (!fixed)
		spin_lock(&heap_lock);
	await_ticks(1);
}

static void lock_under_timer(void)
{
	take_ticks(good_tick);
	start_apic_timer(4 * APIC_TICKS_PER_MS);
	heap_lock = !fixed;
	enable_interrupts();
	spin_lock(&heap_lock);
}

static void parked(void)
{
	/* The first half of a run does not count as recent. */
	take_ticks(good_tick);
	start_apic_timer(fixed ? APIC_TICKS_PER_MS : 90 * APIC_TICKS_PER_MS);
	wait_for_interrupt();
	for (unsigned int i = 0; i < MESSAGE_BYTES; i++)
		outb(SCRATCH_PORT, '.');
	if (!fixed)
		asm volatile("jmp .");
}

static void polling(void)
{
	while (!(inb(SERIAL_STATUS) & (fixed ? SERIAL_SENT : SERIAL_RECEIVED)))
		;
}

static DISTINCT uint8_t serial_status(void)
{
	return inb(SERIAL_STATUS);
}

static void polling_by_call(void)
{
	while (!(serial_status() & (fixed ? SERIAL_SENT : SERIAL_RECEIVED)))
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

static void only_return(struct trap_frame *frame)
{
}

static void fault_without_gate(void)
{
	on_trap(VECTOR_DF, only_return);
	on_trap(VECTOR_GP, skip_if_fixed);
	if (!fixed)
		remove_gate(VECTOR_GP);
	load_idt(idt_pointer());
	asm volatile("mov %%eax, %%ds" : : "a"(BAD_SELECTOR));
}

void guest_main(void)
{
	static const struct bug_case cases[] = {
		CASE(no_eoi),
		CASE(no_apic_eoi),
		CASE(all_masked),
		CASE(long_sleep),
		CASE(stop),
		CASE(storm),
		CASE(polling),
		CASE(fault_loop),
		CASE(last_eoi_missing),
		CASE(storm_after_eoi),
		CASE(lock_in_handler),
		CASE(lock_under_timer),
		CASE(parked),
		CASE(pit_storm),
		CASE(polling_by_call),
		CASE(fault_without_gate),
	};

	run_case(cases, ARRAY_SIZE(cases));
}
