// SPDX-License-Identifier: GPL-2.0-only
/* The rules for control registers and EFER, against the manual's lists of what raises #GP. */
#include "vmm/x86/cr.h"

#include "rich_host.h"
#include "seeded.h"
#include "unit.h"

#define EFER 0xe /* stands for the number of a control register */
#define PROTECTED (X86_CR0_PE | X86_CR0_ET)
#define PAGED (PROTECTED | X86_CR0_PG)

static const struct control_regs real = { .cr0 = X86_CR0_ET };
static const struct control_regs pae = { PAGED, 0x1000, X86_CR4_PAE };
static const struct control_regs ready = { PROTECTED, 0x1000, X86_CR4_PAE, EFER_LME };
static const struct control_regs ia32e = { PAGED, 0x1000, X86_CR4_PAE, EFER_LME | EFER_LMA };
static const struct control_regs pcids = { PAGED, 0x1000, X86_CR4_PAE | X86_CR4_PCIDE,
					   EFER_LME | EFER_LMA };

static enum cr_outcome move(struct control_regs *regs, unsigned int number, u64 value)
{
	const struct guest_cpuid cpuid = offered_cpuid(&rich_host);

	return number == EFER ? cr_move_to_efer(regs, &cpuid, value) :
				cr_move_to(regs, &cpuid, number, value, false);
}

static void each_move_has_the_manuals_outcome(void **state)
{
	const struct {
		struct control_regs from;
		unsigned int number;
		u64 value;
		enum cr_outcome outcome;
	} moves[] = {
		{ real, 0, X86_CR0_PG, CR_REFUSED },
		{ real, 0, X86_CR0_NW, CR_REFUSED },
		{ real, 0, X86_CR0_NW | X86_CR0_CD, CR_WRITTEN },
		{ real, 0, BIT_ULL(32), CR_REFUSED },
		{ real, 0, PAGED, CR_WRITTEN },
		{ { PROTECTED, .efer = EFER_LME }, 0, PAGED, CR_REFUSED },
		{ { PROTECTED, .cr4 = X86_CR4_PAE }, 0, PAGED, CR_LOADS_PDPTES },
		{ ready, 0, PAGED, CR_WRITTEN },
		{ pae, 0, PAGED | X86_CR0_CD, CR_LOADS_PDPTES },
		{ pae, 0, PAGED | X86_CR0_WP, CR_WRITTEN },
		{ pcids, 0, PROTECTED, CR_REFUSED },

		{ pae, 3, 0x1000, CR_LOADS_PDPTES },
		{ ia32e, 3, BIT_ULL(RICH_PHYS_BITS - 1), CR_WRITTEN },
		{ ia32e, 3, BIT_ULL(RICH_PHYS_BITS), CR_REFUSED },
		{ ia32e, 3, BIT_ULL(63), CR_REFUSED },
		{ pcids, 3, BIT_ULL(63), CR_WRITTEN },

		{ real, 4, X86_CR4_VMXE, CR_REFUSED },
		{ real, 4, BIT_ULL(32), CR_REFUSED },
		{ pae, 4, X86_CR4_PAE | X86_CR4_PCIDE, CR_REFUSED },
		{ pae, 4, X86_CR4_PAE | X86_CR4_PGE, CR_LOADS_PDPTES },
		{ pae, 4, X86_CR4_PAE | X86_CR4_SMEP, CR_LOADS_PDPTES },
		{ pae, 4, X86_CR4_PAE | X86_CR4_OSFXSR, CR_WRITTEN },
		{ ia32e, 4, 0, CR_REFUSED },
		{ ia32e, 4, pcids.cr4, CR_WRITTEN },
		{ { PAGED, 0x1008, X86_CR4_PAE, ia32e.efer }, 4, pcids.cr4, CR_REFUSED },

		{ real, EFER, EFER_LME | EFER_NX | EFER_SCE, CR_WRITTEN },
		{ real, EFER, EFER_SVME, CR_REFUSED },
		{ pae, EFER, EFER_LME, CR_REFUSED },
		{ pae, EFER, EFER_NX, CR_WRITTEN },
		{ ia32e, EFER, EFER_LMA, CR_REFUSED },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		struct control_regs regs = moves[i].from;

		if (move(&regs, moves[i].number, moves[i].value) != moves[i].outcome)
			fail_msg("move %zu", i);
	}
}

static void only_paging_changes_lma(void **state)
{
	struct control_regs regs = ready;

	(void)state;
	move(&regs, EFER, EFER_LME | EFER_LMA);
	assert_int_equal(regs.efer, EFER_LME);
	move(&regs, 0, PAGED);
	assert_memory_equal(&regs, &ia32e, sizeof(regs));
	move(&regs, EFER, EFER_LME);
	assert_memory_equal(&regs, &ia32e, sizeof(regs));
	move(&regs, 0, PROTECTED);
	assert_memory_equal(&regs, &ready, sizeof(regs));
}

static void a_64_bit_segment_fixes_the_mode(void **state)
{
	const struct guest_cpuid cpuid = offered_cpuid(&rich_host);
	struct control_regs in = ready, out = ia32e, stay = ia32e;

	(void)state;
	assert_int_equal(cr_move_to(&in, &cpuid, 0, PAGED, true), CR_REFUSED);
	assert_int_equal(cr_move_to(&out, &cpuid, 0, PROTECTED, true), CR_REFUSED);
	assert_int_equal(cr_move_to(&stay, &cpuid, 0, PAGED | X86_CR0_WP, true), CR_WRITTEN);
}

static void some_bits_are_dropped_or_stuck(void **state)
{
	struct control_regs regs = real;

	(void)state;
	assert_int_equal(move(&regs, 0, 0x1ffaffc0), CR_WRITTEN);
	assert_int_equal(regs.cr0, X86_CR0_ET);
	regs = pcids;
	move(&regs, 3, BIT_ULL(63) | 0x2001);
	assert_int_equal(regs.cr3, 0x2001);

	assert_int_equal(cr0_after_lmsw(PAGED | X86_CR0_TS, 0), PAGED);
	assert_int_equal(cr0_after_lmsw(X86_CR0_ET, 0xffff), 0x1f);
}

/* SDM, "Checks on Guest Control Registers, Debug Registers, and MSRs". */
static void no_moves_lead_to_a_state_that_fails_the_entry(void **state)
{
	static const unsigned int numbers[] = { 0, 3, 4, EFER };
	struct control_regs regs = real;
	unsigned int in_ia32e = 0;

	(void)state;
	seeded_start(1);
	for (unsigned int round = 0; round < 20000; round++) {
		struct control_regs next = regs;
		const u64 values[] = { regs.cr0, regs.cr3, regs.cr4, regs.efer };
		size_t which = seeded_below(ARRAY_SIZE(numbers));

		if (move(&next, numbers[which], values[which] ^ BIT_ULL(seeded_below(64))))
			regs = next;
		assert_true(!(regs.cr0 & X86_CR0_PG) || (regs.cr0 & X86_CR0_PE));
		assert_int_equal(regs.cr3 >> RICH_PHYS_BITS, 0);
		if (regs.efer & EFER_LMA)
			assert_true((regs.cr0 & X86_CR0_PG) && (regs.cr4 & X86_CR4_PAE));
		else
			assert_false(regs.cr4 & X86_CR4_PCIDE);
		if (regs.cr0 & X86_CR0_PG)
			assert_int_equal(!(regs.efer & EFER_LMA), !(regs.efer & EFER_LME));
		in_ia32e += !!(regs.efer & EFER_LMA);
	}
	assert_true(in_ia32e > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_move_has_the_manuals_outcome),
		cmocka_unit_test(only_paging_changes_lma),
		cmocka_unit_test(a_64_bit_segment_fixes_the_mode),
		cmocka_unit_test(some_bits_are_dropped_or_stuck),
		cmocka_unit_test(no_moves_lead_to_a_state_that_fails_the_entry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
