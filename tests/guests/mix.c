// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* A known mix of exits, each kind from a function of its own, for the profiler's tests. */
#include "mix.h"
#include "runtime/apic.h"
#include "runtime/traps.h"

#define POST_PORT 0x80
#define TIMER_VECTOR 0x50

#define REPEAT(count) for (unsigned int i = 0; i < (count); i++)

static DISTINCT void read_scratch(void)
{
	inb(SCRATCH_PORT);
}

static DISTINCT void post_code(uint8_t code)
{
	outb(POST_PORT, code);
}

static DISTINCT void query_features(void)
{
	REPEAT(MIX_FEATURE_QUERIES)
		cpuid(1, 0);
	REPEAT(MIX_SUBLEAF_QUERIES)
		cpuid(7, 0);
}

static DISTINCT void set_up_sysenter(void)
{
	REPEAT(MIX_MSR_WRITES)
		wrmsr(MSR_SYSENTER_ESP, i);
	REPEAT(MIX_MSR_READS)
		rdmsr(MSR_PAT);
}

static DISTINCT void read_ioapic(void)
{
	(void)*mmio32(IOAPIC_WINDOW);
}

static DISTINCT void read_timer(void)
{
	apic_read(APIC_TIMER_CURRENT);
}

static DISTINCT void bad_opcode(void)
{
	CHECK_EQUAL(ATTEMPT("ud2"), VECTOR_UD);
}

static void tick(struct trap_frame *frame)
{
	apic_write(APIC_EOI, 0);
}

static DISTINCT void sleep_once(void)
{
	apic_write(APIC_TIMER_INITIAL, MIX_SLEEP_MS * APIC_TICKS_PER_MS);
	wait_for_interrupt();
}

static DISTINCT void use_devices(void)
{
	REPEAT(MIX_SCRATCH_READS)
		read_scratch();
	REPEAT(MIX_POST_CODES)
		post_code(i);
	REPEAT(MIX_VERSION_READS)
		read_ioapic();
	REPEAT(MIX_TIMER_READS)
		read_timer();
}

void guest_main(void)
{
	on_trap(TIMER_VECTOR, tick);
	apic_enable();
	apic_write(APIC_LVT_TIMER, TIMER_VECTOR);

	use_devices();
	query_features();
	set_up_sysenter();
	REPEAT(MIX_BAD_OPCODES)
		bad_opcode();
	REPEAT(MIX_SLEEPS)
		sleep_once();
}
