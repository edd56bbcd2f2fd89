// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* The local APIC: priorities, the timer's modes and x2APIC. */
#include "runtime/apic.h"
#include "runtime/traps.h"

#define LOW 0x51
#define MIDDLE 0x62
#define HIGH 0x73
#define TIMER 0x84

#define CPUID_1_ECX_X2APIC (1U << 21)
#define APIC_BASE_BSP 0x100
#define APIC_BASE_X2APIC 0x400
#define APIC_BASE_ENABLED 0x800
#define X2APIC_MSR(offset) (0x800 + (offset) / 16)

/* The vectors taken so far, a byte each, with the latest lowest. Handlers send no EOI. */
static volatile uint64_t taken;

static void note_vector(struct trap_frame *frame)
{
	taken = taken << 8 | frame->vector;
}

static uint64_t deliveries(void)
{
	taken = 0;
	take_pending_interrupts();
	return taken;
}

static bool vector_bit(enum apic_register first, uint8_t vector)
{
	return apic_read(first + vector / 32 * 16) >> vector % 32 & 1;
}

static void highest_comes_first(void)
{
	apic_send_self(LOW);
	apic_send_self(HIGH);
	apic_send_self(MIDDLE);
	CHECK(vector_bit(APIC_IRR, HIGH));
	CHECK_EQUAL(deliveries(), HIGH);
	CHECK(!vector_bit(APIC_IRR, HIGH) && vector_bit(APIC_ISR, HIGH));
	CHECK_EQUAL(apic_read(APIC_PPR), HIGH & 0xf0);
	apic_write(APIC_EOI, 0);
	CHECK_EQUAL(deliveries(), MIDDLE);

	apic_send_self(HIGH); /* nests, and the next EOI is its own */
	CHECK_EQUAL(deliveries(), HIGH);
	apic_write(APIC_EOI, 0);
	CHECK(!vector_bit(APIC_ISR, HIGH) && vector_bit(APIC_ISR, MIDDLE));
	CHECK_EQUAL(deliveries(), 0);
	apic_write(APIC_EOI, 0);
	CHECK_EQUAL(deliveries(), LOW);
	apic_write(APIC_EOI, 0);
}

static void task_priority_holds_back(void)
{
	apic_write(APIC_TPR, MIDDLE & 0xf0);
	CHECK_EQUAL(READ_REGISTER(cr8), MIDDLE >> 4);
	apic_send_self(MIDDLE);
	apic_send_self(MIDDLE); /* merges with the first */
	CHECK_EQUAL(deliveries(), 0);
	WRITE_REGISTER(cr8, LOW >> 4);
	CHECK_EQUAL(apic_read(APIC_TPR), LOW & 0xf0);
	CHECK_EQUAL(deliveries(), MIDDLE);
	apic_write(APIC_EOI, 0);
	WRITE_REGISTER(cr8, 0);
	CHECK_EQUAL(deliveries(), 0);
}

static void wait_for_timer(void)
{
	taken = 0;
	wait_for_interrupt();
	CHECK_EQUAL(taken, TIMER);
	apic_write(APIC_EOI, 0);
}

static void one_shot_timer(void)
{
	uint32_t count;

	apic_write(APIC_LVT_TIMER, TIMER);
	apic_write(APIC_TIMER_INITIAL, UINT32_MAX);
	count = apic_read(APIC_TIMER_CURRENT);
	CHECK(count);
	while (apic_read(APIC_TIMER_CURRENT) == count)
		;
	CHECK(apic_read(APIC_TIMER_CURRENT) < count);

	apic_write(APIC_TIMER_INITIAL, APIC_TICKS_PER_MS);
	wait_for_timer();
	CHECK_EQUAL(apic_read(APIC_TIMER_CURRENT), 0);
	CHECK_EQUAL(apic_read(APIC_TIMER_INITIAL), APIC_TICKS_PER_MS);

	apic_write(APIC_LVT_TIMER, APIC_MASKED | TIMER);
	apic_write(APIC_TIMER_INITIAL, APIC_TICKS_PER_MS);
	while (apic_read(APIC_TIMER_CURRENT))
		;
	CHECK_EQUAL(deliveries(), 0);
}

static void periodic_timer(void)
{
	apic_write(APIC_LVT_TIMER, APIC_TIMER_PERIODIC | TIMER);
	apic_write(APIC_TIMER_INITIAL, APIC_TICKS_PER_MS);
	for (unsigned int tick = 0; tick < 3; tick++)
		wait_for_timer();
	apic_write(APIC_TIMER_INITIAL, 0);
	CHECK_EQUAL(apic_read(APIC_TIMER_CURRENT), 0);
	if (deliveries()) /* a tick that came just before the timer stopped */
		apic_write(APIC_EOI, 0);
}

static void x2apic(void)
{
	const uint64_t xapic = APIC_BASE | APIC_BASE_ENABLED | APIC_BASE_BSP;

	CHECK(cpuid(1, 0).ecx & CPUID_1_ECX_X2APIC);
	CHECK_EQUAL(rdmsr(MSR_APIC_BASE), xapic);
	CHECK_EQUAL(ATTEMPT("rdmsr", "c"(X2APIC_MSR(APIC_ID))), VECTOR_GP);
	wrmsr(MSR_APIC_BASE, xapic | APIC_BASE_X2APIC);

	CHECK_EQUAL(rdmsr(X2APIC_MSR(APIC_ID)), 0);
	CHECK_EQUAL(rdmsr(X2APIC_MSR(APIC_SPURIOUS)), APIC_ENABLED);
	wrmsr(X2APIC_MSR(APIC_SELF_IPI), LOW);
	wrmsr(X2APIC_MSR(APIC_ICR), APIC_ASSERT | HIGH); /* to APIC 0 */
	CHECK_EQUAL(deliveries(), HIGH);
	wrmsr(X2APIC_MSR(APIC_EOI), 0);
	CHECK_EQUAL(deliveries(), LOW);
	wrmsr(X2APIC_MSR(APIC_EOI), 0);

	CHECK_EQUAL(ATTEMPT("rdmsr", "c"(X2APIC_MSR(APIC_EOI))), VECTOR_GP);
	CHECK_EQUAL(ATTEMPT("wrmsr", INDEX_AND_VALUE(X2APIC_MSR(APIC_ID), 1)), VECTOR_GP);
	CHECK_EQUAL(ATTEMPT("wrmsr", INDEX_AND_VALUE(MSR_APIC_BASE, xapic)), VECTOR_GP);
}

void guest_main(void)
{
	on_trap(LOW, note_vector);
	on_trap(MIDDLE, note_vector);
	on_trap(HIGH, note_vector);
	on_trap(TIMER, note_vector);
	apic_enable();

	highest_comes_first();
	task_priority_holds_back();
	one_shot_timer();
	periodic_timer();
	x2apic();
}
