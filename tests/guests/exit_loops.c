// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* For the benchmarks: one kind of exit, again and again. */
#include "bench.h"
#include "runtime/apic.h"
#include "runtime/traps.h"

/* Drops the error code, and returns to the address in RAX. */
extern const char leave_fault[];
asm(".text; leave_fault: add $8, %rsp; mov %rax, (%rsp); iretq");

static void write_msr(unsigned int round)
{
	wrmsr(MSR_TSC_DEADLINE, 0);
}

static void write_apic(unsigned int round)
{
	apic_write(APIC_EOI, 0);
}

static void write_mmio(unsigned int round)
{
	*mmio32(UNUSED_MMIO) = round;
}

static void touch_page(unsigned int round)
{
	*mmio32(UNTOUCHED_RAM + round * PAGE_BYTES) = round;
}

static void take_page_fault(unsigned int round)
{
	asm volatile("mov $1f, %%eax; mov %%eax, (%0); ud2; 1:"
		     :
		     : "r"((uintptr_t)UNMAPPED_ADDRESS)
		     : "rax", "memory");
}

void guest_main(void)
{
	static void (*const loops[])(unsigned int round) = {
		[LOOP_MSR_WRITE] = write_msr,	     [LOOP_APIC_WRITE] = write_apic,
		[LOOP_MMIO_WRITE] = write_mmio,	     [LOOP_FIRST_TOUCH] = touch_page,
		[LOOP_PAGE_FAULT] = take_page_fault,
	};
	uint8_t chosen = inb(BENCH_PORT);

	CHECK(chosen < ARRAY_SIZE(loops));
	set_gate(VECTOR_PF, (uintptr_t)leave_fault);
	apic_enable();
	apic_write(APIC_LVT_TIMER, APIC_TIMER_DEADLINE | APIC_MASKED);

	outb(BENCH_PORT, 0);
	for (unsigned int round = 0; round < BENCH_ROUNDS; round++)
		loops[chosen](round);
	outb(BENCH_PORT, 0);
}
