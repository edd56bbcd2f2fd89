// SPDX-License-Identifier: GPL-2.0-only
/* The CPUID table that the runner gives a vCPU. */
#include "machine/cpuid.h"
#include "seeded.h"
#include "unit.h"

static struct cpuid_table table;

static void customise(unsigned int cpus, unsigned int apic_id, uint32_t tsc_khz)
{
	struct cpuid_facts facts = { .cpus = cpus, .tsc_khz = tsc_khz };

	table = (struct cpuid_table){
		.count = 4,
		.entries = { { .function = 0, .eax = 0xd },
			     { .function = 1, .ebx = 0x07100800 },
			     { .function = 0xb, .edx = 7 },
			     { .function = 0x40000000 } },
	};
	cpuid_customise(&table, &facts, apic_id);
}

static const struct kvm_cpuid_entry2 *leaf(uint32_t function, uint32_t index)
{
	for (uint32_t i = 0; i < table.count; i++)
		if (table.entries[i].function == function && table.entries[i].index == index)
			return &table.entries[i];
	return NULL;
}

static void each_vcpu_learns_its_place(void **state)
{
	(void)state;
	customise(6, 5, 200000);
	assert_int_equal(leaf(1, 0)->ebx, 0x05060800);
	assert_int_equal(leaf(0xb, 0)->edx, 5);
	assert_int_equal(leaf(0xb, 1)->eax, 3);
	assert_int_equal(leaf(0xb, 1)->ebx, 6);
	assert_null(leaf(0x40000000, 0));
}

/* In the 32-bit arithmetic that Linux uses. */
static void the_tsc_rate_comes_out_of_leaf_0x15(void **state)
{
	(void)state;
	seeded_start(1);
	for (unsigned int i = 0; i < 500; i++) {
		uint32_t khz = 100000 + seeded_below(6000000);
		const struct kvm_cpuid_entry2 *tsc;

		customise(1, 0, khz);
		tsc = leaf(0x15, 0);
		assert_int_equal(leaf(0, 0)->eax, 0x16);
		assert_int_equal(tsc->ecx, 1000000000);
		assert_in_range(tsc->ecx / 1000 * tsc->ebx / tsc->eax, khz - khz / 4000,
				khz + khz / 4000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_vcpu_learns_its_place),
		cmocka_unit_test(the_tsc_rate_comes_out_of_leaf_0x15),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
