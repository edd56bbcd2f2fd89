// SPDX-License-Identifier: GPL-2.0-only
/* Each row of why.cases gets its status and its diagnosis, and each repaired twin gets none. */
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "results.h"
#include "text.h"

#define MAX_CASES 128

struct row {
	char *run;
	int status;
	char *diagnosis;
	char *phrases;
};

static const json_t *sections_of(const char *run)
{
	struct text text = text_of_command(text_format("ptvisor why --json %s.rec", run));
	const json_t *sections = json_object_get(json_loads(text.bytes, 0, NULL), "vcpus");

	assert_true(json_is_array(sections));
	return sections;
}

static const char *member(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* The report with no line broken. */
static char *flatten(const json_t *sections)
{
	const json_t *section, *line;
	size_t number, index;
	char *text = "";

	json_array_foreach(sections, number, section) {
		text = text_format("%s%s\nculprit: %s\n", text, member(section, "title"),
				   member(section, "culprit"));
		json_array_foreach(json_object_get(section, "lines"), index, line)
			text = text_format("%s%s: %s\n", text, member(line, "heading"),
					   member(line, "text"));
	}
	return text;
}

static void is_diagnosed(void **state)
{
	struct row *row = *state;
	const json_t *sections = sections_of(row->run);
	const char *text = flatten(sections);

	assert_status(row->run, row->status);
	for (const char *phrase; (phrase = strsep(&row->phrases, "|"));) {
		if (phrase[0] != '!')
			assert_contains(text, phrase);
		else if (strstr(text, phrase + 1))
			fail_msg("\"%s\" is in:\n%s", phrase + 1, text);
	}
	assert_string_equal(member(json_array_get(sections, 0), "diagnosis"), row->diagnosis);
	if (strchr(row->run, ','))
		return;
	assert_guest_passed(text_format("%s.fixed", row->run));
	assert_int_equal(json_array_size(sections_of(text_format("%s.fixed", row->run))), 0);
}

static void run_prints_the_same_report(void **state)
{
	struct text report = text_of_command(text_format("ptvisor why %s.rec", (char *)*state));

	assert_contains(report.bytes, "\nFirst fault  #GP(0) at peek+");
	assert_contains(result_messages(*state), report.bytes);
}

/* The run was told of a wrong offset, so the names come back only with the right one. */
static void symbols_can_be_replaced(void **state)
{
	const char *command = "ptvisor why --symbols ../../guests/segment_bugs-32.elf %s %s.rec";
	const char *right = strchr(text_of_command("ptvisor why loud.rec").bytes, '\n');

	assert_contains(text_of_command(text_format(command, "", *state)).bytes, right);
	assert_null(
		strstr(text_of_command(text_format(command, "--symbols-offset -0x1", *state)).bytes,
		       right));
}

/* Here the state comes from the module and the client's process, not from the runner. */
static void another_client_gets_the_same_report(void **state)
{
	const char *right = strchr(text_of_command("ptvisor why loud.rec").bytes, '\n');

	assert_status(*state, 3);
	assert_contains(text_of_command(text_format("ptvisor why %s.rec", (char *)*state)).bytes,
			right);
}

/* The reply to "?" has gdb's number for SIGSEGV. */
static void gdb_sees_a_clients_crash(void **state)
{
	const char *command = text_format("printf '$?#3f' | ptvisor gdb %s.rec", (char *)*state);

	assert_contains(text_of_command(command).bytes, "$T0bthread:1;");
}

static void ctrl_c_gets_a_report(void **state)
{
	assert_status(*state, 4);
	assert_contains(result_messages(*state), "stopped by SIGINT");
	assert_contains(result_messages(*state), "\nSpinning at  polling");
}

/* The code is recorded by its offset in the whole stream, not in the part that was kept. */
static void a_flight_recorder_shows_the_jump(void **state)
{
	assert_contains(flatten(sections_of(*state)), "Came from: 0x401000   call rdi\n");
}

static void a_later_vm_has_its_own_flow(void **state)
{
	assert_contains(flatten(sections_of(*state)), "; from the flow\n");
}

int main(void)
{
	static struct CMUnitTest tests[MAX_CASES] = {
		NAMED_TEST(run_prints_the_same_report, "loud"),
		NAMED_TEST(another_client_gets_the_same_report, "client"),
		NAMED_TEST(symbols_can_be_replaced, "limit,--symbols-offset=0x100000"),
		NAMED_TEST(gdb_sees_a_clients_crash, "client"),
		NAMED_TEST(ctrl_c_gets_a_report, "ctrl-c"),
		NAMED_TEST(a_flight_recorder_shows_the_jump, "flight"),
		NAMED_TEST(a_later_vm_has_its_own_flow, "second-vm"),
	};
	static struct row rows[MAX_CASES];
	struct text cases = text_of_file("why.cases");
	size_t count = 0;

	while (tests[count].name)
		count++;
	for (char *line; (line = text_take_line(&cases));) {
		struct row *row = &rows[count];

		if (line[0] == '#')
			continue;
		assert_true(count < MAX_CASES);
		strsep(&line, " ");
		row->run = strsep(&line, " ");
		row->status = (int)strtol(strsep(&line, " "), NULL, 10);
		row->diagnosis = strsep(&line, " ");
		row->phrases = line;
		tests[count++] = (struct CMUnitTest){ .name = row->run,
						      .test_func = is_diagnosed,
						      .initial_state = row };
	}
	return _cmocka_run_group_tests("why", tests, count, NULL, NULL);
}
