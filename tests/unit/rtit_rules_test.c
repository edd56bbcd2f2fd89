// SPDX-License-Identifier: GPL-2.0-only
/* Every rule for the RTIT registers, as a table of writes. */
#include "pt/rules.h"

#include "ram.h"
#include "unit.h"

#define ALL_FEATURES (0x3fULL | 0xfULL << 32)
#define ON (PT_CTL_TRACE_EN | PT_CTL_TOPA)
#define MTC(value) ((u64)(value) << PT_CTL_MTC_FREQ_SHIFT)
#define CYC(value) ((u64)(value) << PT_CTL_CYC_THRESH_SHIFT)
#define PSB(value) ((u64)(value) << PT_CTL_PSB_FREQ_SHIFT)
#define RANGE(number, value) ((u64)(value) << PT_CTL_ADDR_CFG_SHIFT(number))

struct write_case {
	const char *name;
	u64 lacking; /* features */
	u64 ctl; /* before the write */
	u32 msr;
	bool accepted;
	u64 value;
};

static const struct write_case cases[] = {
	{ "basic tracing", 0, 0, PT_MSR_CTL, true,
	  ON | PT_CTL_OS | PT_CTL_USER | PT_CTL_BRANCH_EN },
	{ "reserved bit 18", 0, 0, PT_MSR_CTL, false, BIT(18) },
	{ "reserved bit 23", 0, 0, PT_MSR_CTL, false, BIT(23) },
	{ "reserved bit 28", 0, 0, PT_MSR_CTL, false, BIT(28) },
	{ "reserved bit 63", 0, 0, PT_MSR_CTL, false, BIT_ULL(63) },
	{ "offered MTC period", 0, 0, PT_MSR_CTL, true, MTC(3) },
	{ "other MTC period", 0, 0, PT_MSR_CTL, false, MTC(2) },
	{ "offered cycle threshold", 0, 0, PT_MSR_CTL, true, CYC(13) },
	{ "other cycle threshold", 0, 0, PT_MSR_CTL, false, CYC(14) },
	{ "offered PSB distance", 0, 0, PT_MSR_CTL, true, PSB(5) },
	{ "other PSB distance", 0, 0, PT_MSR_CTL, false, PSB(6) },
	{ "filter and stop ranges", 0, 0, PT_MSR_CTL, true, RANGE(0, 1) | RANGE(1, 2) },
	{ "range kind 3", 0, 0, PT_MSR_CTL, false, RANGE(0, 3) },
	{ "a third range", 0, 0, PT_MSR_CTL, false, RANGE(2, 1) },
	{ "single range", 0, 0, PT_MSR_CTL, true, PT_CTL_TRACE_EN },
	{ "no single range", PT_HAS_SINGLE_RANGE, 0, PT_MSR_CTL, false, PT_CTL_TRACE_EN },
	{ "the same value while on", 0, ON, PT_MSR_CTL, true, ON },
	{ "a change while on", 0, ON, PT_MSR_CTL, false, ON | PT_CTL_OS },
	{ "a change that turns it off", 0, ON, PT_MSR_CTL, true, PT_CTL_OS },
	{ "status while on", 0, ON, PT_MSR_STATUS, false, 0 },
	{ "CR3 while on", 0, ON, PT_MSR_CR3_MATCH, false, 0 },
	{ "base while on", 0, ON, PT_MSR_OUTPUT_BASE, false, 0 },
	{ "pointers while on", 0, ON, PT_MSR_OUTPUT_MASK_PTRS, false, PT_PTRS_ONES },
	{ "range while on", 0, ON, PT_MSR_ADDR_FIRST, false, 0 },
	{ "status", 0, 0, PT_MSR_STATUS, true, PT_STATUS_ERROR | PT_STATUS_BYTE_COUNT },
	{ "status bit 3", 0, 0, PT_MSR_STATUS, false, BIT(3) },
	{ "status bit 6", 0, 0, PT_MSR_STATUS, false, BIT(6) },
	{ "status bit 49", 0, 0, PT_MSR_STATUS, false, BIT_ULL(49) },
	{ "no byte count", PT_HAS_PSB_CYC, 0, PT_MSR_STATUS, false, BIT_ULL(32) },
	{ "CR3", 0, 0, PT_MSR_CR3_MATCH, true, 0x12345020 },
	{ "CR3 bit 4", 0, 0, PT_MSR_CR3_MATCH, false, 0x10 },
	{ "no CR3 filter", PT_HAS_CR3_FILTER, 0, PT_MSR_CR3_MATCH, false, 0 },
	{ "base", 0, 0, PT_MSR_OUTPUT_BASE, true, 0x1080 },
	{ "unaligned base", 0, 0, PT_MSR_OUTPUT_BASE, false, 0x1040 },
	{ "base too high", 0, 0, PT_MSR_OUTPUT_BASE, false, BIT_ULL(RAM_PHYS_BITS) },
	{ "no memory output", PT_HAS_TOPA | PT_HAS_SINGLE_RANGE, 0, PT_MSR_OUTPUT_BASE, false, 0 },
	{ "range address", 0, 0, PT_MSR_ADDR_FIRST + 3, true, 0xffff800000000000 },
	{ "non-canonical address", 0, 0, PT_MSR_ADDR_FIRST, false, 0x800000000000 },
	{ "address of a third range", 0, 0, PT_MSR_ADDR_FIRST + 4, false, 0 },
	{ "no ranges", PT_HAS_IP_FILTER, 0, PT_MSR_ADDR_FIRST, false, 0 },
};

static struct rtit_caps caps_without(u64 features)
{
	return (struct rtit_caps){
		.present = true,
		.features = ALL_FEATURES & ~features,
		.ranges = 2,
		.phys_bits = RAM_PHYS_BITS,
		.mtc_freqs = 0x249,
		.cyc_threshs = 0x3fff,
		.psb_freqs = 0x3f,
	};
}

static void check(const struct write_case *test)
{
	struct rtit_caps caps = caps_without(test->lacking);
	struct rtit_regs regs = { .ctl = test->ctl }, before = regs;
	u64 value;

	if (rtit_write(&regs, &caps, test->msr, test->value) != test->accepted)
		fail_msg("%s: %s", test->name, test->accepted ? "refused" : "accepted");
	if (!test->accepted) {
		assert_memory_equal(&regs, &before, sizeof(regs));
		return;
	}
	assert_true(rtit_read(&regs, &caps, test->msr, &value));
	assert_int_equal(value, test->value);
}

static void writes_follow_the_rules(void **state)
{
	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		check(&cases[i]);
}

static void each_control_needs_its_feature(void **state)
{
	static const u64 needs[][2] = {
		{ PT_CTL_CR3_FILTER, PT_HAS_CR3_FILTER },
		{ PT_CTL_CYC_EN, PT_HAS_PSB_CYC },
		{ CYC(1), PT_HAS_PSB_CYC },
		{ PSB(1), PT_HAS_PSB_CYC },
		{ PT_CTL_MTC_EN, PT_HAS_MTC },
		{ MTC(3), PT_HAS_MTC },
		{ PT_CTL_PTW_EN, PT_HAS_PTWRITE },
		{ PT_CTL_FUP_ON_PTW, PT_HAS_PTWRITE },
		{ PT_CTL_PWR_EVT_EN, PT_HAS_POWER_EVENTS },
		{ PT_CTL_TOPA, PT_HAS_TOPA },
		{ PT_CTL_FABRIC_EN, PT_HAS_TRANSPORT },
		{ RANGE(0, 1), PT_HAS_IP_FILTER },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(needs) / sizeof(needs[0]); i++) {
		check(&(struct write_case){ "offered", 0, 0, PT_MSR_CTL, true, needs[i][0] });
		check(&(struct write_case){ "lacking", needs[i][1], 0, PT_MSR_CTL, false,
					    needs[i][0] });
	}
}

static void fixed_bits_ignore_writes(void **state)
{
	struct rtit_caps caps = caps_without(0);
	struct rtit_regs regs = { 0 };
	u64 value;

	(void)state;
	assert_true(rtit_write(&regs, &caps, PT_MSR_OUTPUT_MASK_PTRS, 0x100));
	assert_true(rtit_read(&regs, &caps, PT_MSR_OUTPUT_MASK_PTRS, &value));
	assert_int_equal(value, 0x17f);
	assert_true(rtit_write(&regs, &caps, PT_MSR_STATUS, 7));
	assert_true(rtit_read(&regs, &caps, PT_MSR_STATUS, &value));
	assert_int_equal(value, 0);
	assert_true(rtit_write(&regs, &caps, PT_MSR_CTL, ON));
	assert_true(rtit_read(&regs, &caps, PT_MSR_STATUS, &value));
	assert_int_equal(value, PT_STATUS_TRIGGER_EN);
}

static void without_pt_every_access_faults(void **state)
{
	struct rtit_caps caps = caps_without(0);
	struct rtit_regs regs = { 0 };
	unsigned int registers = 0;
	u64 value;

	(void)state;
	caps.present = false;
	for (u32 msr = 0x500; msr < 0x600; msr++) {
		registers += rtit_is_msr(msr);
		assert_false(rtit_read(&regs, &caps, msr, &value));
		assert_false(rtit_write(&regs, &caps, msr, 0));
	}
	assert_int_equal(registers, 13);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(writes_follow_the_rules),
		cmocka_unit_test(each_control_needs_its_feature),
		cmocka_unit_test(fixed_bits_ignore_writes),
		cmocka_unit_test(without_pt_every_access_faults),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
