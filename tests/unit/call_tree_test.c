// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "cmd/flow/call_print.h"
#include "flow/call_tree.h"
#include "scratch.h"
#include "seeded.h"

/* Every instruction is one byte long, and every function 0x100. */
enum {
	MAIN = 0x1000,
	A = 0x1100,
	B = 0x1200,
	C = 0x1300,
	HANDLER = 0x1400,
	NAMELESS = 0x9000
};

static struct symbol functions[] = {
	{ MAIN, 0x100, "main" },       { A, 0x100, "a" }, { B, 0x100, "b" }, { C, 0x100, "c" },
	{ HANDLER, 0x100, "handler" },
};
static const struct symbols symbols = { .sorted = functions, .count = 5 };

static struct call_tree *tree;
static uint64_t ip;

static int plant(void **state)
{
	(void)state;
	tree = call_tree_new(&symbols);
	ip = MAIN;
	return !tree;
}

static int fell(void **state)
{
	(void)state;
	call_tree_free(tree);
	return 0;
}

#define tree_test(test) cmocka_unit_test_setup_teardown(test, plant, fell)

/* Runs one instruction, and returns the address after it. */
static uint64_t go(enum pt_insn_class class, uint64_t to)
{
	const struct flow_step step = { .kind = STEP_INSTRUCTION,
					.instruction = {
						.address = ip, .size = 1, .class = class } };

	assert_int_equal(call_tree_add(tree, &step), 0);
	ip = to;
	return step.instruction.address + 1;
}

static void nop(void)
{
	go(ptic_other, ip + 1);
}

/* Calls a function that only returns. */
static void leaf(uint64_t function)
{
	go(ptic_return, go(ptic_call, function));
}

static uint64_t interrupt(void)
{
	const struct flow_step step = { .kind = STEP_INTERRUPT,
					.interrupt = { .from = ip, .to = HANDLER } };

	assert_int_equal(call_tree_add(tree, &step), 0);
	ip = HANDLER;
	return step.interrupt.from;
}

static void gap(void)
{
	const struct flow_step step = { .kind = STEP_GAP, .gap = { .cause = GAP_CUT } };

	assert_int_equal(call_tree_add(tree, &step), 0);
}

static const char *printed(void)
{
	const struct call_node *root = call_tree_finish(tree);

	capture_begin();
	call_print(root, &symbols, stdout);
	capture_end();
	return strchr(captured.out, '\n') + 1;
}

/* One more instruction shows where the last branch led. */
static void expect(const char *lines)
{
	nop();
	assert_string_equal(printed(), lines);
}

static void test_repeats_fold_whatever_their_counts(void **state)
{
	(void)state;
	for (int round = 1; round <= 3; round++) {
		uint64_t back = go(ptic_call, A);

		for (int i = 0; i < round; i++)
			leaf(B);
		go(ptic_return, back);
	}
	leaf(A);
	expect("          21        1  main\n"
	       "          15        3    a\n"
	       "           6        6      b\n"
	       "           1        1    a\n");
}

static void test_sequences_fold_into_loops(void **state)
{
	(void)state;
	leaf(C);
	for (int outer = 0; outer < 2; outer++) {
		for (int inner = 0; inner < 3; inner++) {
			leaf(A);
			leaf(B);
			leaf(B);
		}
		leaf(NAMELESS);
	}
	leaf(A);
	expect("          45        1  main\n"
	       "           1        1    c\n"
	       "          20        2    [loop]\n"
	       "          18        6      [loop]\n"
	       "           6        6        a\n"
	       "          12       12        b\n"
	       "           2        2      0x9000\n"
	       "           1        1    a\n");
}

static void test_deep_and_mutual_recursion(void **state)
{
	static uint64_t returns[100000];
	size_t depth = 0;

	(void)state;
	for (; depth < 100000; depth++)
		returns[depth] = go(ptic_call, depth % 2 ? B : A);
	while (depth)
		go(ptic_return, returns[--depth]);
	expect("      200001        1  main\n"
	       "      199999    50000    a [recursive, 50000 deep]\n"
	       "       99999    50000      b\n");
}

static void test_tail_jumps_end_with_their_caller(void **state)
{
	uint64_t back = go(ptic_call, A);

	(void)state;
	go(ptic_jump, A + 0x10);
	go(ptic_cond_jump, C + 8);
	go(ptic_jump, A + 0x20);
	go(ptic_jump, B);
	go(ptic_jump, C);
	go(ptic_return, back);
	expect("           8        1  main\n"
	       "           6        1    a\n"
	       "           1        1      c+0x8 [jump]\n"
	       "           1        1      b [jump]\n"
	       "           1        1      c [jump]\n");
}

static void test_returns_past_the_top(void **state)
{
	(void)state;
	ip = B + 4;
	go(ptic_return, A + 2);
	leaf(C);
	go(ptic_return, MAIN + 1);
	expect("           1        1  b+0x4\n"
	       "           3        1  a+0x2 [returned to]\n"
	       "           1        1    c\n"
	       "           1        1  main+0x1 [returned to]\n");
}

static void test_return_through_several_frames(void **state)
{
	uint64_t back = go(ptic_call, A);

	(void)state;
	go(ptic_call, B);
	go(ptic_return, back);
	leaf(C);
	expect("           6        1  main\n"
	       "           2        1    a\n"
	       "           1        1      b\n"
	       "           1        1    c\n");
}

static void test_return_as_a_jump_leaves_no_frame(void **state)
{
	uint64_t back = go(ptic_call, A);

	(void)state;
	go(ptic_far_return, A + 8);
	go(ptic_return, B);
	go(ptic_return, back);
	expect("           5        1  main\n"
	       "           3        1    a\n"
	       "           1        1      b [returned to]\n");
}

static void test_far_transfers(void **state)
{
	(void)state;
	go(ptic_call, ip + 1);
	go(ptic_far_call, ip + 1);
	go(ptic_far_return, go(ptic_far_call, HANDLER));
	go(ptic_far_jump, NAMELESS);
	expect("           5        1  main\n"
	       "           1        1    handler [far call]\n"
	       "           1        1  0x9000 [far jump]\n");
}

static void test_interrupt_right_after_a_call(void **state)
{
	uint64_t back = go(ptic_call, A);
	uint64_t resume = interrupt();

	(void)state;
	leaf(A);
	go(ptic_far_return, resume);
	go(ptic_return, back);
	expect("           6        1  main\n"
	       "           4        1    a\n"
	       "           3        1      handler [interrupt at a]\n"
	       "           1        1        a\n");
}

static void test_handlers_that_skip_or_switch(void **state)
{
	(void)state;
	go(ptic_far_return, interrupt() + 1);
	go(ptic_far_return, interrupt() + 1);
	interrupt();
	go(ptic_far_return, B);
	expect("           3        1  main\n"
	       "           3        3    handler [interrupt]\n"
	       "           1        1  b [returned to]\n");
}

static void test_gap_forgets_the_stack(void **state)
{
	(void)state;
	go(ptic_call, A);
	go(ptic_call, B);
	gap();
	ip = C + 1;
	expect("           2        1  main\n"
	       "           1        1    a\n"
	       "*** gap near trace offset 0x0: the trace breaks off\n"
	       "           1        1  c+0x1\n");
}

static void test_depth_is_bounded(void **state)
{
	const char *text;

	(void)state;
	for (uint64_t i = 0; i < 100000; i++)
		go(ptic_call, NAMELESS + 0x10 * i);
	text = printed();
	assert_string_equal(strrchr(text, 'x'), "x93e0 [deeper calls not shown]\n");
	assert_ptr_equal(strstr(text, "      100000        1  main\n"), text);
}

/* Returns how many calls the node's descendants stand for. */
static uint64_t check_sums(const struct call_node *parent)
{
	uint64_t instructions = 0, calls = 0;

	for (const struct call_node *node = call_node_first_child(parent); node;
	     node = node->next) {
		instructions += node->instructions;
		calls += check_sums(node) + (node->kind == NODE_CALL ? node->times : 0);
	}
	assert_true(instructions <= parent->instructions);
	if (parent->kind == NODE_LOOP || parent->kind == NODE_ROOT)
		assert_int_equal(instructions, parent->instructions);
	return calls;
}

static void test_folding_loses_no_count(void **state)
{
	for (unsigned int seed = 0; seed < 200; seed++) {
		uint64_t returns[8], calls = 0;
		const struct call_node *root;
		size_t depth = 0;

		seeded_start(seed);
		for (int i = 0; i < 2000; i++) {
			if (depth <= seed % 8 && (!depth || seeded_below(2))) {
				returns[depth++] = go(ptic_call, NAMELESS * (1 + seeded_below(3)));
				calls++;
			} else {
				go(ptic_return, returns[--depth]);
			}
		}
		nop();
		root = call_tree_finish(tree);
		assert_int_equal(root->instructions, 2001);
		assert_int_equal(check_sums(root), calls);
		assert_false(fell(state) || plant(state));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		tree_test(test_repeats_fold_whatever_their_counts),
		tree_test(test_sequences_fold_into_loops),
		tree_test(test_deep_and_mutual_recursion),
		tree_test(test_tail_jumps_end_with_their_caller),
		tree_test(test_returns_past_the_top),
		tree_test(test_return_through_several_frames),
		tree_test(test_return_as_a_jump_leaves_no_frame),
		tree_test(test_far_transfers),
		tree_test(test_interrupt_right_after_a_call),
		tree_test(test_handlers_that_skip_or_switch),
		tree_test(test_gap_forgets_the_stack),
		tree_test(test_depth_is_bounded),
		tree_test(test_folding_loses_no_count),
	};

	return cmocka_run_group_tests_name("call tree", tests, NULL, NULL);
}
