// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* XSETBV, and x87, SSE and AVX state across exits to the module, the runner and the scheduler. */
#include "runtime/apic.h"
#include "runtime/traps.h"

#define CPUID_1_ECX_OSXSAVE (1U << 27)
#define XSAVE_LEAF 0xd
#define XCR0_X87 0x1
#define XCR0_SSE 0x2
#define XCR0_AVX 0x4
#define XSAVE_BYTES_SSE 576
#define XSAVE_BYTES_AVX 832
#define MXCSR_ROUND_TO_ZERO 0x7f80
#define TIMER_VECTOR 0x50

#define EACH_YMM(text) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" text "\n.endr"

struct vector_state {
	uint64_t ymm[16 * 4];
	int64_t x87;
	uint32_t mxcsr;
};

static unsigned long set_xcr(uint32_t index, uint64_t value)
{
	return ATTEMPT("xsetbv", INDEX_AND_VALUE(index, value));
}

static uint64_t xcr0(void)
{
	uint32_t low, high;

	asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	return (uint64_t)high << 32 | low;
}

static void enabling(void)
{
	CHECK_EQUAL(set_xcr(0, XCR0_X87), VECTOR_UD);
	CHECK(!(cpuid(1, 0).ecx & CPUID_1_ECX_OSXSAVE));
	WRITE_REGISTER(cr4, LONG_MODE_CR4 | X86_CR4_OSFXSR | X86_CR4_OSXSAVE);
	CHECK(cpuid(1, 0).ecx & CPUID_1_ECX_OSXSAVE);
	CHECK_EQUAL(xcr0(), XCR0_X87);

	CHECK_EQUAL(set_xcr(0, XCR0_X87 | XCR0_SSE), NO_FAULT);
	CHECK_EQUAL(cpuid(XSAVE_LEAF, 0).ebx, XSAVE_BYTES_SSE);
	CHECK_EQUAL(ATTEMPT("vzeroall"), VECTOR_UD);
	CHECK_EQUAL(set_xcr(0, XCR0_X87 | XCR0_SSE | XCR0_AVX), NO_FAULT);
	CHECK_EQUAL(cpuid(XSAVE_LEAF, 0).ebx, XSAVE_BYTES_AVX);
}

static void end_interrupt(struct trap_frame *frame)
{
	apic_write(APIC_EOI, 0);
}

static void exit_in_every_way(void)
{
	cpuid(0, 0);
	inb(UNUSED_PORT);
	on_trap(TIMER_VECTOR, end_interrupt);
	apic_enable();
	apic_write(APIC_LVT_TIMER, TIMER_VECTOR);
	apic_write(APIC_TIMER_INITIAL, 10 * APIC_TICKS_PER_MS);
	wait_for_interrupt();
}

static void state_survives(void)
{
	static struct vector_state in = { .x87 = 0x123456789abcdef, .mxcsr = MXCSR_ROUND_TO_ZERO };
	static struct vector_state out;

	for (size_t i = 0; i < ARRAY_SIZE(in.ymm); i++)
		in.ymm[i] = (i + 1) * 0x0123456789abcdef;
	asm volatile(EACH_YMM("vmovdqu 32 * \\n(%0), %%ymm\\n") : : "r"(in.ymm) : "memory");
	asm volatile("fninit; fildq %0; ldmxcsr %1" : : "m"(in.x87), "m"(in.mxcsr));

	exit_in_every_way();

	asm volatile(EACH_YMM("vmovdqu %%ymm\\n, 32 * \\n(%0)") : : "r"(out.ymm) : "memory");
	asm volatile("fistpq %0; stmxcsr %1" : "=m"(out.x87), "=m"(out.mxcsr));
	for (size_t i = 0; i < ARRAY_SIZE(in.ymm); i++)
		CHECK_EQUAL(out.ymm[i], in.ymm[i]);
	CHECK_EQUAL(out.x87, in.x87);
	CHECK_EQUAL(out.mxcsr, in.mxcsr);
}

static void refusals(void)
{
	CHECK_EQUAL(set_xcr(0, XCR0_SSE), VECTOR_GP);
	CHECK_EQUAL(set_xcr(0, XCR0_X87 | 1ULL << 63), VECTOR_GP);
	CHECK_EQUAL(set_xcr(1, XCR0_X87), VECTOR_GP);
	CHECK_EQUAL(set_xcr(0, XCR0_X87 | XCR0_AVX), VECTOR_GP);
	CHECK_EQUAL(xcr0(), XCR0_X87 | XCR0_SSE | XCR0_AVX);
}

void guest_main(void)
{
	enabling();
	state_survives();
	refusals();
}
