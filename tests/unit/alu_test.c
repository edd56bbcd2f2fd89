// SPDX-License-Identifier: GPL-2.0-only
/* The module's arithmetic and conditions against the CPU that runs this test. */
#include "vmm/x86/alu.h"

#include <asm/processor-flags.h>

#include "seeded.h"
#include "unit.h"

#define STATUS_FLAGS 0x8d5

/* The pushes must stay clear of the red zone. */
#define WITH_FLAGS(instruction)                                    \
	"lea -128(%%rsp), %%rsp; push %[flags]; popf;" instruction \
	"; pushf; pop %[flags]; lea 128(%%rsp), %%rsp"

#define RUN(name, width)                                                \
	__asm__(WITH_FLAGS(name " %" width "[right], %" width "[left]") \
		: [left] "+r"(left), [flags] "+r"(*flags)               \
		: [right] "r"(right)                                    \
		: "cc")

#define OPERATION(name)                                                           \
	static u64 cpu_##name(unsigned int size, u64 left, u64 right, u64 *flags) \
	{                                                                         \
		if (size == 1)                                                    \
			RUN(#name, "b");                                          \
		else if (size == 2)                                               \
			RUN(#name, "w");                                          \
		else if (size == 4)                                               \
			RUN(#name, "k");                                          \
		else                                                              \
			RUN(#name, "q");                                          \
		return left & size_mask(size);                                    \
	}

OPERATION(add)
OPERATION(or)
OPERATION(adc)
OPERATION(sbb)
OPERATION(and)
OPERATION(sub)
OPERATION(xor)

static u64 operand(unsigned int size)
{
	u64 edges[] = { 0, 1, ~0ULL, BIT_ULL(8 * size - 1), BIT_ULL(8 * size - 1) - 1 };

	return seeded_below(2) ? seeded_bits() : edges[seeded_below(5)];
}

static void computes_as_the_cpu_does(void **state)
{
	static u64 (*const cpu[])(unsigned int, u64, u64, u64 *) = {
		cpu_add, cpu_or, cpu_adc, cpu_sbb, cpu_and, cpu_sub, cpu_xor, cpu_sub,
	};

	(void)state;
	seeded_start(1);
	for (int round = 0; round < 100000; round++) {
		enum alu_op op = seeded_below(8);
		unsigned int size = 1U << seeded_below(4);
		u64 left = operand(size), right = operand(size);
		u64 ours = seeded_bits() & STATUS_FLAGS, theirs = ours;
		bool logical = op == ALU_OR || op == ALU_AND || op == ALU_XOR;
		u64 defined = STATUS_FLAGS & ~(logical ? X86_EFLAGS_AF : 0);

		assert_int_equal(alu_compute(op, size, left, right, &ours),
				 cpu[op](size, left, right, &theirs));
		assert_int_equal(ours & defined, theirs & defined);
	}
}

static void conditions_are_the_cpus(void **state)
{
	(void)state;
	for (u64 bits = 0; bits <= STATUS_FLAGS; bits++) {
		u64 flags = bits & STATUS_FLAGS;
		u8 holds[16] = { 0 };

		__asm__(WITH_FLAGS(".irp c,o,no,b,ae,e,ne,be,a,s,ns,p,np,l,ge,le,g\n"
				   "set\\c (%[at]); lea 1(%[at]), %[at]\n.endr")
			: [flags] "+r"(flags), [at] "+r"((u8 *){ holds }), "+m"(holds)
			:
			: "cc");
		for (unsigned int condition = 0; condition < 16; condition++)
			assert_int_equal(alu_condition(condition, flags), holds[condition]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(computes_as_the_cpu_does),
		cmocka_unit_test(conditions_are_the_cpus),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
