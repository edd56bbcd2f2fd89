// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <ptvisor/control.h>
#include <stdlib.h>

#include "cmd/flow/report.h"
#include "pt_walk.h"
#include "pt_writer.h"
#include "scratch.h"
#include "seeded.h"

#define CODE(address, text) put_code(address, text, sizeof(text) - 1)
#define WALK_LENGTH 3000

static const struct symbols no_symbols;

/* The steps in short: addresses, "from>to" for an interrupt, and a gap's text in brackets. */
static void expect_steps_of(struct flow_source source, const char *expected)
{
	struct flow_decoder *decoder = flow_decoder_new(&source);
	struct flow_step step;
	char text[1024] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	while (flow_decoder_next(decoder, &step) > 0) {
		if (ftell(out))
			putc(' ', out);
		if (step.kind == STEP_INSTRUCTION) {
			fprintf(out, "%" PRIx64, step.instruction.address);
		} else if (step.kind == STEP_INTERRUPT) {
			fprintf(out, "%" PRIx64 ">%" PRIx64, step.interrupt.from,
				step.interrupt.to);
		} else {
			putc('[', out);
			flow_gap_print(&step.gap, &no_symbols, out);
			putc(']', out);
		}
	}
	fclose(out);
	flow_decoder_free(decoder);
	assert_string_equal(text, expected);
}

static void expect_steps(const char *expected)
{
	expect_steps_of(writer_source(), expected);
}

static void test_empty_stream(void **state)
{
	(void)state;
	expect_steps("");
}

static void test_modes_change_lengths(void **state)
{
	(void)state;
	/* mov $0x9090,%ax; nop; nop  or  mov $0x90909090,%eax; then lret */
	CODE(0x7c00, "\xb8\x90\x90\x90\x90\xcb");
	CODE(0x8000, "\xb8\x90\x90\x90\x90\xcb");
	put_start(0x7c00, ptem_16bit);
	put_mode(ptem_32bit);
	put_target(0x8000);
	put_stop(0x8005);
	expect_steps("7c00 7c03 7c04 7c05 8000");
}

static void test_faulting_instruction_is_listed_once(void **state)
{
	(void)state;
	CODE(0x1000, "\x90\x90\x90");
	CODE(0x2000, "\xcf");
	put_start(0x1000, ptem_32bit);
	put_interrupt(0x1001, 0x2000);
	put_target(0x1001);
	put_stop(0x1003);
	expect_steps("1000 1001>2000 2000 1001 1002");
}

static void test_later_code_overrides_from_its_offset(void **state)
{
	(void)state;
	CODE(0x1000, "\x90\x90\x90\x90");
	put_start(0x1000, ptem_32bit);
	put_stop(0x1004);
	CODE(0x1001, "\xeb\x00");
	put_start(0x1000, ptem_32bit);
	put_stop(0x1004);
	expect_steps("1000 1001 1002 1003 1000 1001 1003");
}

static void test_time_outside_the_filters_is_no_gap(void **state)
{
	(void)state;
	put_idle_sync();
	CODE(0x1000, "\x90\x90");
	put_idle_sync();
	put_start(0x1000, ptem_32bit);
	put_stop(0x1001);
	put_idle_sync();
	CODE(0x2000, "\x90");
	put_idle_sync();
	put_idle_sync();
	expect_steps("1000");
}

static void test_overflow(void **state)
{
	(void)state;
	CODE(0x1000, "\x74\x00\x90\x90\x90");
	put_start(0x1000, ptem_32bit);
	put_taken(true);
	put_overflow(0x1004);
	put_stop(0x1005);
	expect_steps("1000 [gap near trace offset 0x28: the PT unit lost track of the guest (OVF)] "
		     "1004");
}

/* libipt has read the PSB before it comes to the unknown code. */
static void test_unknown_code_costs_no_more_than_its_part(void **state)
{
	(void)state;
	CODE(0x1000, "\x74\x10\x90\x90");
	put_start(0x1000, ptem_32bit);
	put_taken(true);
	put_taken(true);
	put_sync(0x1002, ptem_32bit);
	put_stop(0x1004);
	expect_steps(
		"1000 [gap near trace offset 0x35: no code was recorded for 0x1012] 1002 1003");
}

/* What the engine leaves of a buffer that ran over, with the PSB+ of the next one. */
static void test_overrun_costs_only_the_tail(void **state)
{
	(void)state;
	CODE(0x1000, "\x74\x00\x90\x90\x90");
	put_start(0x1000, ptem_32bit);
	put_taken(true);
	put_packet((struct pt_packet){ .type = ppt_ovf });
	for (int i = 0; i < 1000; i++)
		put_packet((struct pt_packet){ .type = ppt_pad });
	put_start(0x1003, ptem_32bit);
	put_stop(0x1005);
	expect_steps(
		"1000 [gap near trace offset 0x418: the PT unit lost track of the guest (OVF)] "
		"1003 1004");
}

static void expect_hardware_steps(const char *expected)
{
	struct flow_source source = writer_source();

	source.setup.unit = FLOW_UNIT_HARDWARE;
	expect_steps_of(source, expected);
}

/* The hardware unit left the guest at 0x9000:0x1000. A NOP there is the software unit's. */
static void put_based_nop(void)
{
	put_note(PTV_CODE_CS_BASE, 0x90000ULL << 32 | 0x1000);
	CODE(0x91000, "\x90\x90");
	put_note(PTV_CODE_SOFTWARE, 0);
	put_start(0x91000, ptem_16bit);
	put_stop(0x91001);
}

/* Flat code has run at the same offset before. */
static void test_far_branch_to_a_cs_base(void **state)
{
	(void)state;
	CODE(0x1000, "\x90\xcb");
	put_start(0x1000, ptem_32bit);
	put_interrupt(0x1001, 0x1000);
	put_stop(0x1001);
	put_resume(0x1001);
	put_mode(ptem_16bit);
	put_target(0x1000);
	put_stop(0x1000);
	put_based_nop();
	expect_hardware_steps("1000 1001>1000 1000 1001 91000");
}

static void test_interrupts_to_a_cs_base(void **state)
{
	(void)state;
	CODE(0x2000, "\x90\x90");
	put_start(0x2000, ptem_32bit);
	put_interrupt(0x2001, 0x1000);
	put_stop(0x1000);
	put_based_nop();

	put_note(PTV_CODE_HARDWARE, 0);
	put_start(0x2000, ptem_32bit);
	put_stop(0x2001);
	put_resume(0x1000);
	put_stop(0x1000);
	put_based_nop();
	expect_hardware_steps("2000 2001>91000 91000 2000 2001>91000 91000");
}

/* The flat code at those offsets would fit the packets. */
static void test_code_that_ran_on_with_a_cs_base_is_a_gap(void **state)
{
	(void)state;
	CODE(0x2000, "\x90\xcb");
	CODE(0xffe, "\x90\x90");
	put_start(0x2000, ptem_32bit);
	put_stop(0x2001);
	put_resume(0x2001);
	put_target(0xffe);
	put_stop(0x1000);
	put_based_nop();
	expect_hardware_steps("2000 [gap near trace offset 0x1f: CS got a base, which this CPU's "
			      "Intel PT leaves out] 91000");
}

/* Only the hardware unit's pause hides an instruction or an interrupt. */
static void test_a_pause_is_of_the_unit_that_began_it(void **state)
{
	(void)state;
	CODE(0x1000, "\x90\xee\x90\xee\x90\x90");
	put_start(0x1000, ptem_32bit);
	put_stop(0x1001);
	put_note(PTV_CODE_SOFTWARE, 0);
	put_start(0x1002, ptem_32bit);
	put_stop(0x1003);
	put_note(PTV_CODE_HARDWARE, 0);
	put_start(0x1005, ptem_32bit);
	put_stop(0x1006);
	expect_hardware_steps("1000 1001 1002 1005");
}

static void test_half_known_instruction(void **state)
{
	(void)state;
	CODE(0x1000, "\x90\xb8\x00");
	put_start(0x1000, ptem_32bit);
	put_stop(0x1006);
	expect_steps("1000 [gap near trace offset 0x1f: no code was recorded for 0x1001]");
}

static void test_nothing_is_guessed_after_a_cut(void **state)
{
	(void)state;
	CODE(0x1000, "\x74\x00\x90\x90\xeb\xfe");
	put_start(0x1000, ptem_32bit);
	put_taken(true);
	expect_steps("1000 [gap near trace offset 0x1c: the trace breaks off]");
}

static void test_endless_loop_is_left(void **state)
{
	(void)state;
	CODE(0x1000, "\xeb\xfe\x90");
	put_start(0x1000, ptem_32bit);
	put_taken(true);
	put_sync(0x1002, ptem_32bit);
	put_stop(0x1003);
	expect_steps("1000 1000 [gap near trace offset 0x1b: the trace is damaged: "
		     "trace stream does not match query] 1002");
}

static void test_missing_start(void **state)
{
	struct flow_source source;

	(void)state;
	CODE(0x1000, "\x90\x90");
	put_start(0x1000, ptem_32bit);
	put_sync(0x1001, ptem_32bit);
	put_stop(0x1002);
	source = writer_source();
	source.trace.bytes++;
	source.trace.size--;
	expect_steps_of(source, "[gap near trace offset 0x0: the trace is damaged: "
				"a PSB is missing] 1001");
}

static void test_code_that_crosses_a_page_is_damage(void **state)
{
	(void)state;
	CODE(0x1000, "\x90");
	CODE(0x1fff, "\x90\x90");
	put_start(0x1000, ptem_32bit);
	put_stop(0x1001);
	expect_steps("[gap near trace offset 0x0: the code file is damaged: "
		     "the code is unknown from here on]");
}

static void test_many_code_records(void **state)
{
	const uint64_t records = 20000;
	struct flow_decoder *decoder;
	struct flow_source source;
	struct flow_step step;

	(void)state;
	for (uint64_t page = 1; page <= records; page++) {
		CODE(page * PTV_CODE_MAX_BYTES, "\x90");
		put_start(page * PTV_CODE_MAX_BYTES, ptem_64bit);
		put_stop(page * PTV_CODE_MAX_BYTES + 1);
	}
	source = writer_source();
	decoder = flow_decoder_new(&source);
	for (uint64_t page = 1; page <= records; page++) {
		assert_int_equal(flow_decoder_next(decoder, &step), 1);
		assert_int_equal(step.instruction.address, page * PTV_CODE_MAX_BYTES);
	}
	assert_int_equal(flow_decoder_next(decoder, &step), 0);
	flow_decoder_free(decoder);
}

struct decoded {
	uint64_t addresses[4 * WALK_LENGTH];
	size_t instructions;
	size_t interrupts;
	size_t gaps;
};

static const struct decoded *decode(const struct flow_source *source)
{
	static struct decoded decoded;
	struct flow_decoder *decoder = flow_decoder_new(source);
	struct flow_step step;
	int result;

	decoded.instructions = decoded.interrupts = decoded.gaps = 0;
	while ((result = flow_decoder_next(decoder, &step)) > 0) {
		assert_true(decoded.instructions < sizeof(decoded.addresses) / sizeof(uint64_t));
		if (step.kind == STEP_INSTRUCTION)
			decoded.addresses[decoded.instructions++] = step.instruction.address;
		decoded.interrupts += step.kind == STEP_INTERRUPT;
		decoded.gaps += step.kind == STEP_GAP;
	}
	assert_int_equal(result, 0);
	flow_decoder_free(decoder);
	return &decoded;
}

static void test_random_walks_decode_exactly(void **state)
{
	static uint64_t walked[WALK_LENGTH];

	(void)state;
	for (unsigned int seed = 0; seed < 100; seed++) {
		const struct decoded *decoded;
		struct flow_source source;
		size_t interrupts;

		seeded_start(seed);
		interrupts = random_walk(walked, WALK_LENGTH);
		source = writer_source();
		decoded = decode(&source);
		assert_int_equal(decoded->gaps, 0);
		assert_int_equal(decoded->interrupts, interrupts);
		assert_int_equal(decoded->instructions, WALK_LENGTH);
		assert_memory_equal(decoded->addresses, walked, sizeof(walked));
	}
}

static void test_every_cut_gives_a_true_beginning(void **state)
{
	uint64_t walked[200];

	(void)state;
	for (unsigned int seed = 0; seed < 10; seed++) {
		struct flow_source source;
		size_t before = 200;

		seeded_start(seed);
		random_walk(walked, before);
		for (source = writer_source(); source.trace.size; source.trace.size--) {
			const struct decoded *decoded = decode(&source);

			assert_in_range(decoded->gaps, 0, 1);
			assert_true(decoded->instructions + 30 > before);
			assert_memory_equal(decoded->addresses, walked,
					    decoded->instructions * sizeof(*walked));
			before = decoded->instructions;
		}
	}
}

static void test_overwritten_part_is_marked_and_passed(void **state)
{
	static uint64_t walked[WALK_LENGTH];
	const size_t tail = 500;

	(void)state;
	for (unsigned int seed = 0; seed < 100; seed++) {
		const struct decoded *decoded;
		struct flow_source source;

		seeded_start(seed);
		random_walk(walked, WALK_LENGTH);
		source = writer_source();
		/* No packet begins with this byte, and none is as long as the run of them. */
		memset((uint8_t *)source.trace.bytes + seeded_below(source.trace.size / 2), 0x05,
		       20);
		decoded = decode(&source);
		assert_in_range(decoded->gaps, 1, 2);
		assert_memory_equal(&decoded->addresses[decoded->instructions - tail],
				    &walked[WALK_LENGTH - tail], tail * sizeof(*walked));
	}
}

static void test_random_damage_is_survived(void **state)
{
	const struct flow_report report = { .places = &(struct places){},
					    .out = fopen("/dev/null", "w") };
	uint64_t walked[600];
	unsigned int noticed = 0;

	(void)state;
	for (unsigned int seed = 0; seed < 1000; seed++) {
		struct flow_source source;
		struct mapping *victim = seed % 3 ? &source.trace : &source.code;
		int64_t gaps;

		seeded_start(seed);
		random_walk(walked, 600);
		source = writer_source();
		victim->bytes = seeded_damage(victim->bytes, &victim->size);
		gaps = flow_report_print(&report, &source);
		assert_true(gaps >= 0);
		noticed += gaps > 0;
		free((void *)victim->bytes);
	}
	fclose(report.out);
	assert_true(noticed > 500);
}

static int start_afresh(void **state)
{
	(void)state;
	writer_reset();
	return 0;
}

#define stream_test(test) cmocka_unit_test_setup(test, start_afresh)

int main(void)
{
	const struct CMUnitTest tests[] = {
		stream_test(test_empty_stream),
		stream_test(test_modes_change_lengths),
		stream_test(test_faulting_instruction_is_listed_once),
		stream_test(test_later_code_overrides_from_its_offset),
		stream_test(test_time_outside_the_filters_is_no_gap),
		stream_test(test_overflow),
		stream_test(test_unknown_code_costs_no_more_than_its_part),
		stream_test(test_overrun_costs_only_the_tail),
		stream_test(test_far_branch_to_a_cs_base),
		stream_test(test_interrupts_to_a_cs_base),
		stream_test(test_code_that_ran_on_with_a_cs_base_is_a_gap),
		stream_test(test_a_pause_is_of_the_unit_that_began_it),
		stream_test(test_half_known_instruction),
		stream_test(test_nothing_is_guessed_after_a_cut),
		stream_test(test_endless_loop_is_left),
		stream_test(test_missing_start),
		stream_test(test_code_that_crosses_a_page_is_damage),
		stream_test(test_many_code_records),
		stream_test(test_random_walks_decode_exactly),
		stream_test(test_every_cut_gives_a_true_beginning),
		stream_test(test_overwritten_part_is_marked_and_passed),
		stream_test(test_random_damage_is_survived),
	};

	return cmocka_run_group_tests_name("flow decoder", tests, NULL, NULL);
}
