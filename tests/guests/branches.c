// SPDX-License-Identifier: GPL-2.0-only
// Bits: 16 32 64
/*
 * Every way to change the flow, for 16-, 32- and 64-bit code. The path depends on nothing that
 * differs between machines, and no instruction faults or jumps to itself, so QEMU's instruction
 * list is the reference for it.
 */
#include <asm/debugreg.h>

#include "branches.h"
#include "runtime/apic.h"
#include "runtime/traps.h"

#define RECURSION_DEPTH 300
#define SORTED_VALUES 48
#define DISPATCH_ROUNDS 3000 /* enough indirect branches to fill 4 KiB of trace many times */
#define DR7_FIXED 0x400

static uint32_t random_state = 1;

static DISTINCT uint32_t next_random(void)
{
	random_state = random_state * 1664525 + 1013904223;
	return random_state >> 16;
}

static DISTINCT unsigned int sum_down_from(unsigned int n)
{
	return n ? n + sum_down_from(n - 1) : 0;
}

static DISTINCT unsigned int fibonacci(unsigned int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static DISTINCT void sort_values(void)
{
	uint32_t values[SORTED_VALUES];

	for (unsigned int count = 0; count < SORTED_VALUES; count++) {
		uint32_t value = next_random();
		unsigned int place = count;

		for (; place && values[place - 1] > value; place--)
			values[place] = values[place - 1];
		values[place] = value;
	}
	for (unsigned int i = 1; i < SORTED_VALUES; i++)
		CHECK(values[i - 1] <= values[i]);
}

static uint32_t add_three(uint32_t value)
{
	return value + 3;
}

static uint32_t invert(uint32_t value)
{
	return ~value;
}

/* The compiler makes a jump table of this. */
static uint32_t by_cases(uint32_t value)
{
	switch (next_random() % 6) {
	case 0:
		return value * 5;
	case 1:
		return value >> 1;
	case 2:
		return value ^ 0x5a5a;
	case 3:
		return value - 77;
	case 4:
		return value << 3 | 1;
	default:
		return value;
	}
}

static DISTINCT uint32_t dispatch(void)
{
	static uint32_t (*const operations[])(uint32_t) = { add_three, invert, by_cases, by_cases };
	uint32_t value = 0;

	for (unsigned int round = 0; round < DISPATCH_ROUNDS; round++)
		value = operations[next_random() % ARRAY_SIZE(operations)](value);
	return value;
}

static void compiled_code(void)
{
	uint32_t seed = random_state;
	uint32_t first = dispatch();

	random_state = seed;
	CHECK_EQUAL(dispatch(), first);
	CHECK_EQUAL(sum_down_from(RECURSION_DEPTH), RECURSION_DEPTH * (RECURSION_DEPTH + 1) / 2);
	CHECK_EQUAL(fibonacci(10), 55);
	sort_values();
}

static uint16_t expected_conditions(uint32_t flags)
{
	bool carry = flags & X86_EFLAGS_CF, zero = flags & X86_EFLAGS_ZF;
	bool sign = flags & X86_EFLAGS_SF, overflow = flags & X86_EFLAGS_OF;
	bool parity = flags & X86_EFLAGS_PF, less = sign != overflow;
	bool holds[] = { overflow, carry, zero, carry || zero, sign, parity, less, less || zero };
	uint16_t taken = 0;

	for (size_t i = 0; i < ARRAY_SIZE(holds); i++)
		taken = taken << 2 | (holds[i] ? 2 : 1);
	return taken;
}

static void every_condition(void)
{
	const uint32_t all =
		X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_ZF | X86_EFLAGS_SF | X86_EFLAGS_OF;

	do {
		CHECK_EQUAL(conditions_short(), expected_conditions(condition_flags));
		CHECK_EQUAL(conditions_near(), expected_conditions(condition_flags));
		condition_flags = (condition_flags - all) & all; /* the next subset */
	} while (condition_flags);
}

static void string_instructions(void)
{
	static const char text[] = "strings\n";
	char copy[sizeof(text)] = "";
	const char *from = text;
	char *to = copy;
	size_t count = sizeof(text);

	asm volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(count) : : "memory");
	asm volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory"); /* no round at all */
	from = copy;
	count = sizeof(text) - 1;
	asm volatile("rep outsb" : "+S"(from), "+c"(count) : "d"(SERIAL_PORT) : "memory");
	CHECK_EQUAL(count, 0);
}

static void exiting_instructions(void)
{
	CHECK(cpuid(0, 0).eax);
	outb(SCRATCH_PORT, 0x5a);
	CHECK_EQUAL(inb(SCRATCH_PORT), 0x5a);
	wrmsr(MSR_SYSENTER_ESP, 0x1234);
	CHECK_EQUAL(rdmsr(MSR_SYSENTER_ESP), 0x1234);
	WRITE_REGISTER(cr3, READ_REGISTER(cr3));
	WRITE_REGISTER(cr4, READ_REGISTER(cr4) | X86_CR4_OSFXSR);
	WRITE_REGISTER(cr0, READ_REGISTER(cr0) | X86_CR0_TS);
	asm volatile("clts");
	CHECK(!(READ_REGISTER(cr0) & X86_CR0_TS));
#if BITS != 16
	apic_write(APIC_TPR, 0x20);
	CHECK_EQUAL(apic_read(APIC_TPR), 0x20);
	*mmio32(IOAPIC_SELECT) = IOAPIC_ENTRY(1);
	CHECK_EQUAL(*mmio32(IOAPIC_SELECT), IOAPIC_ENTRY(1));
#endif
}

#if BITS == 16
/* The same services as traps.c gives in the other modes, on the real-mode vector table. */
void set_gate(unsigned int vector, uintptr_t entry)
{
	asm volatile("mov %w0, %%fs; movl %1, %%fs:(, %2, 4)"
		     :
		     : "r"(0), "r"(REAL_SEGMENT << 16 | entry), "r"(vector));
}

struct table_pointer idt_pointer(void)
{
	return (struct table_pointer){ VECTORS * 4 - 1, 0 };
}
#endif

static void check_debug_registers(unsigned long base)
{
	CHECK_EQUAL(READ_REGISTER(dr0), base);
	CHECK_EQUAL(READ_REGISTER(dr1), base * 2);
	CHECK_EQUAL(READ_REGISTER(dr2), base * 3);
	CHECK_EQUAL(READ_REGISTER(dr3), base * 4);
	CHECK_EQUAL(READ_REGISTER(dr6), DR6_RESERVED);
	CHECK_EQUAL(READ_REGISTER(dr7), DR7_FIXED);
}

static void stepping_is_hidden(void)
{
	struct table_pointer idtr;

	CHECK_EQUAL(flags_seen & (STEPPING_FLAGS | X86_EFLAGS_FIXED), X86_EFLAGS_FIXED);

	check_debug_registers(0);
	WRITE_REGISTER(dr0, 0x1111);
	WRITE_REGISTER(dr1, 0x2222);
	WRITE_REGISTER(dr2, 0x3333);
	WRITE_REGISTER(dr3, 0x4444);
	check_debug_registers(0x1111);

	asm volatile("sidt %0" : "=m"(idtr));
	CHECK_EQUAL(idtr.limit, idt_pointer().limit);
	CHECK_EQUAL(idtr.base, idt_pointer().base);
}

void guest_main(void)
{
	set_gate(SOFT_VECTOR, (uintptr_t)count_interrupt);
	set_gate(VECTOR_BP, (uintptr_t)count_interrupt);
	set_gate(VECTOR_OF, (uintptr_t)count_interrupt);

	compiled_code();
	every_condition();
	CHECK_EQUAL(counted_loops(), 12);
	CHECK_EQUAL(near_branches(), 10);
	CHECK_EQUAL(far_branches(), 5);
	CHECK_EQUAL(software_interrupts(), 4);
	CHECK_EQUAL(flag_instructions(), 2);
	CHECK_EQUAL(stack_shadows(), 6);
	CHECK_EQUAL(interrupt_shadows(), 3);
#if BITS == 16
	CHECK_EQUAL(segment_wrap(), 2);
#else
	set_gate(LEAVE_USER_VECTOR, (uintptr_t)leave_user_mode);
	CHECK_EQUAL(user_mode(), 3);
#endif
	string_instructions();
	exiting_instructions();
	stepping_is_hidden();
}
