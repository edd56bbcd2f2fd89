// SPDX-License-Identifier: GPL-2.0-only
/* The program as a whole. tests/data/kvmtrace has what the original printed for its logs. */
#include <fcntl.h>
#include <stdio.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/kvmtrace_format/command.h"
#include "format/table_file.h"
#include "log_writer.h"
#include "screen.h"
#include "seeded.h"

#define MAGIC PTV_RECORD_MAGIC
#define NBSP "\xc2\xa0"
#define BRIEF_TABLE "0 %(event)d@%(ts)d:%(1)d\n"

#define format(arguments) run_captured(cmd_kvmtrace_format, "kvmtrace_format " arguments)

static int enter(void **state)
{
	if (scratch_enter(state))
		return -1;
	write_text("brief", BRIEF_TABLE);
	return symlink(source_path("tests/data/kvmtrace"), "cases");
}

#define format_test(test) cmocka_unit_test_setup_teardown(test, enter, scratch_leave)

static void expect_output(int status, const char *text)
{
	assert_string_equal(captured.err, "");
	assert_string_equal(captured.out, text);
	assert_int_equal(status, 0);
}

static void expect_file(int status, const char *path)
{
	char *expected = read_bytes(path, NULL);

	expect_output(status, expected);
	free(expected);
}

static void expect_refusal(int status, const char *reason)
{
	assert_contains(captured.err, reason);
	assert_string_equal(captured.out, "");
	assert_int_equal(status, 2);
}

static void test_the_originals_output(void **state)
{
	(void)state;
	expect_file(format("cases/every-id.kvmtrace"), "cases/every-id.expected");
	expect_file(format("cases/big-endian.kvmtrace"), "cases/big-endian.expected");
	expect_file(format("cases/edges.kvmtrace"), "cases/edges.expected");
	expect_file(format("cases/ppc.kvmtrace"), "cases/ppc.expected");
	expect_file(format("-s cases/ppc-summary.kvmtrace"), "cases/ppc-summary.expected");

	assert_non_null(freopen("cases/conversions.kvmtrace", "r", stdin));
	expect_file(format("-c 2400 cases/conversions.formats"), "cases/conversions.expected");
}

struct spelling {
	const char *start;
	const char *before_line; /* a format for the line's number */
	const char *space;
	const char *line_end;
};

/* The last line gets no end. */
static void write_respelled(const char *table, const struct spelling *spelling)
{
	FILE *file = fopen("respelled", "w");
	unsigned int line = 1;

	fputs(spelling->start, file);
	fprintf(file, spelling->before_line, line);
	for (const char *at = table; at[1]; at++) {
		if (*at == '\n') {
			fputs(spelling->line_end, file);
			fprintf(file, spelling->before_line, ++line);
		} else if (*at == ' ') {
			fputs(spelling->space, file);
		} else {
			putc(*at, file);
		}
	}
	fclose(file);
}

static void test_tables_as_people_have_them(void **state)
{
	static const struct spelling spellings[] = {
		{ "", "", " ", "\n" },
		{ "\xef\xbb\xbf", "", " ", "\r\n" },
		{ "", "", " ", "\r" },
		{ "", " \t", " ", "\n \n\n" },
		{ "My formats\n\n", "", " ", "\n" },
		{ "", "%6u\t", " ", "\n" },
		{ "user/formats\n\n", "%4u ", NBSP, "\n" },
		{ "user/formats\r\n", "%u" NBSP, NBSP, "\r\n" },
	};
	char *table;

	(void)state;
	assert_int_equal(format("--print-table"), 0);
	assert_true(asprintf(&table, "# all of them\n\n%s#0x10001 no rule\n", captured.out) > 0);
	for (size_t i = 0; i < sizeof(spellings) / sizeof(*spellings); i++) {
		write_respelled(table, &spellings[i]);
		expect_file(format("respelled cases/every-id.kvmtrace"), "cases/every-id.expected");
	}
	free(table);
}

static void test_keys(void **state)
{
	(void)state;
	write_text("table", "1 %(tsc)d %(reltsc)d %(6)d %(7)d \n2 two\n");
	write_words("log", MAGIC, TIMED(1, 0, 7, 10), 1, 2, 3, 4, 5, 6, 7, UNTIMED(3, 0, 0),
		    TIMED(1, 0, 6, 15), 1, 2, 3, 4, 5, 6, UNTIMED(2, 0, 0));
	expect_output(format("table log"), "10 0 6 7 \n15 5 6 0 \ntwo\n");
}

static void test_bad_tables(void **state)
{
	static const char *const cases[][2] = {
		{ "1 a\r\n\r\n2 %(rip)x\r\n", "table: line 3: 'rip' is not a key" },
		{ "1 a\nexit(1) b\n", "line 2: 'exit(1)' is not an event id" },
		{ "Ox1 a\n2 b\n", "line 1: 'Ox1' is not an event id" },
		{ "Ox1 %(ts)d\n\n2 b\n", "line 1: 'Ox1' is not an event id" },
		{ "a letter\n\n", "line 1: 'a' is not an event id" },
		{ "# only a comment\n", "table has no rules" },
		{ "09 a\n", "line 1: '09' is not an event id" },
		{ "0x100000000 a\n", "is not an event id" },
		{ "title\n1 0x1 a\n2 0x2\n", "line 3: the id has no template" },
		{ "1 100% sure\n", "line 1: '%' needs a key" },
		{ "1 %(ts\n", "line 1: a key lacks its ')'" },
		{ "1 %(ts)\n", "line 1: a field lacks its conversion" },
		{ "1 %(ts)n\n", "line 1: a field lacks its conversion" },
		{ "1 %(ts)99999999999d\n", "line 1: a width or precision is over 255" },
		{ "1 %(\x1b[2J)d\n", "'\\x1b[2J' is not a key" },
	};
	char *large = memset(malloc(TABLE_MAX_BYTES + 1), '\n', TABLE_MAX_BYTES + 1);

	(void)state;
	write_words("log", MAGIC, UNTIMED(1, 0, 0));
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		write_text("table", cases[i][0]);
		expect_refusal(format("table log"), cases[i][1]);
	}
	write_bytes("table", "\xff\xfe\x31\0", 4);
	expect_refusal(format("table log"), "UTF-16");
	write_bytes("table", large, TABLE_MAX_BYTES + 1);
	expect_refusal(format("table log"), "too large");
	expect_refusal(format("absent log"), "cannot read absent: No such file");
	expect_refusal(format("brief log absent"), "cannot read absent: No such file");
	expect_refusal(format("brief cases"), "cannot read cases: Is a directory");
	free(large);
}

static void test_concatenated_logs_and_zeros(void **state)
{
	(void)state;
	write_words("log", MAGIC, UNTIMED(1, 0, 1), 5, 0, __builtin_bswap32(MAGIC), 0x02000010, 0,
		    0, 0x06000000, MAGIC, MAGIC, UNTIMED(3, 0, 1), MAGIC, 0, 0, 0, 0, 0);
	assert_int_equal(truncate("log", 300001), 0);
	expect_output(format("brief log"), "1@0:5\n2@0:6\n3@0:305419896\n");

	write_words("log", MAGIC, UNTIMED(1, 0, 0), 0, 0, 0, 0, UNTIMED(2, 0, 0));
	assert_int_equal(format("brief log"), 1);
	assert_string_equal(captured.out, "1@0:0\n2@0:0\n");
	assert_contains(captured.err, "zeros stand for records at byte 16");
}

static void test_missing_magic(void **state)
{
	(void)state;
	write_words("old.kvmtrace.0", TIMED(1, 0, 0, 9));
	expect_refusal(format("old.kvmtrace.0"), "it begins with 0x80000001");
	expect_output(format("--no-magic brief old.kvmtrace.0"), "1@9:0\n");
}

static void test_every_cut(void **state)
{
	const char *const lines = "1@0:9\n2@5:0\n";
	const int first_end = 20, size = 40;

	(void)state;
	write_words("log", MAGIC, UNTIMED(1, 0, 1), 9, TIMED(2, 0, 0, 5));
	for (int cut = size - 1; cut >= 0; cut--) {
		bool between_records = cut == first_end || cut == sizeof(uint32_t);

		assert_int_equal(truncate("log", cut), 0);
		assert_int_equal(format("brief log"), between_records ? 0 : 1);
		assert_int_equal(captured.out_size, cut >= first_end ? 6 : 0);
		assert_memory_equal(captured.out, lines, captured.out_size);
		if (cut > first_end)
			assert_contains(captured.err, "inside record 2, which begins at byte 20");
	}
}

static void test_merging_keeps_untimed_records_behind_theirs(void **state)
{
	(void)state;
	write_words("a", MAGIC, TIMED(1, 0, 0, 20), UNTIMED(2, 0, 0), TIMED(3, 0, 0, 30));
	write_words("b", MAGIC, TIMED(4, 1, 0, 10), TIMED(5, 1, 0, 20), UNTIMED(6, 1, 0),
		    TIMED(7, 1, 0, 1ULL << 32));
	write_words("c", MAGIC);
	expect_output(format("brief a b c"),
		      "4@10:0\n1@20:0\n2@0:0\n5@20:0\n6@0:0\n3@30:0\n7@4294967296:0\n");
}

/* More than a buffer of each file, and a number in each record that gives its place. */
static void test_merging_restores_a_random_deal(void **state)
{
	enum {
		FILES = 7,
		EXITS = 40000
	};
	const uint32_t magic = MAGIC;
	FILE *files[FILES];
	const char *line;

	(void)state;
	seeded_start(1);
	for (int i = 0; i < FILES; i++) {
		files[i] = fopen((char[]){ (char)('a' + i), '\0' }, "w");
		fwrite(&magic, sizeof(magic), 1, files[i]);
	}
	for (uint32_t i = 0; i < EXITS; i++) {
		const uint32_t words[] = { TIMED(1, 0, 1, i), 2 * i, UNTIMED(2, 0, 1), 2 * i + 1 };

		fwrite(words, sizeof(words), 1, files[seeded_below(FILES)]);
	}
	for (int i = 0; i < FILES; i++)
		fclose(files[i]);

	write_text("table", "0 %(1)06d\n");
	assert_int_equal(format("table a b c d e f g"), 0);
	assert_int_equal(captured.out_size, 2 * EXITS * 7);
	line = captured.out;
	for (long i = 0; i < 2L * EXITS; i++, line += 7)
		assert_int_equal(strtol(line, NULL, 10), i);
}

static int format_with_output(int fd, char *table)
{
	char *argv[] = { "kvmtrace_format", table, "log", NULL };
	int saved, status;

	capture_begin();
	saved = dup(STDOUT_FILENO);
	dup2(fd, STDOUT_FILENO);
	optind = 0;
	status = cmd_kvmtrace_format(3, argv);
	dup2(saved, STDOUT_FILENO);
	clearerr(stdout);
	capture_end();
	close(saved);
	close(fd);
	return status;
}

static const char *on_a_terminal(void)
{
	struct screen screen = screen_open();

	assert_int_equal(format_with_output(screen.terminal, "table"), 0);
	return screen_close(screen);
}

static void test_a_terminal_gets_only_text(void **state)
{
	(void)state;
	write_text("table", "1 a\t%(1)c[2J\n");
	write_words("log", MAGIC, UNTIMED(1, 0, 1), 0x1b);
	assert_string_equal(on_a_terminal(), "a\t\\x1b[2J\n");
}

static void test_a_loss_stands_out_on_a_terminal(void **state)
{
	(void)state;
	write_text("table", "0 %(1)d\n");
	write_words("log", MAGIC, UNTIMED(1, 0, 1), 1, UNTIMED(PTV_EVENT_LOST, 0, 1), 2);
	setenv("TERM", "xterm", true);
	setenv("NO_COLOR", "1", true);
	assert_string_equal(on_a_terminal(), "1\n2\n");
	unsetenv("NO_COLOR");
	assert_contains(on_a_terminal(), "1\n\x1b[");
	assert_int_equal(format("table log"), 0);
	assert_string_equal(captured.out, "1\n2\n");
}

static void test_full_output(void **state)
{
	(void)state;
	write_words("log", MAGIC, UNTIMED(1, 0, 0));
	assert_int_equal(format_with_output(open("/dev/full", O_WRONLY), "brief"), 2);
	assert_contains(captured.err, "cannot write the output: No space left");
}

static void write_damaged(const char *path, const char *original)
{
	size_t size;
	char *bytes = read_bytes(original, &size);
	uint8_t *damaged = seeded_damage(bytes, &size);

	write_bytes(path, damaged, size);
	free(damaged);
	free(bytes);
}

static void test_damage_gives_a_message_or_output(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < 1500; seed++) {
		int status;

		seeded_start(seed);
		write_damaged("table", "cases/conversions.formats");
		write_damaged("a", "cases/ppc-summary.kvmtrace");
		write_damaged("b", "cases/big-endian.kvmtrace");
		status = seed % 2 ? format("table cases/edges.kvmtrace") : format("-s brief a b");
		assert_in_range(status, 0, 2);
		assert_int_equal(status != 0, captured.err[0] != '\0');
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		format_test(test_the_originals_output),
		format_test(test_tables_as_people_have_them),
		format_test(test_keys),
		format_test(test_bad_tables),
		format_test(test_concatenated_logs_and_zeros),
		format_test(test_missing_magic),
		format_test(test_every_cut),
		format_test(test_merging_keeps_untimed_records_behind_theirs),
		format_test(test_merging_restores_a_random_deal),
		format_test(test_a_terminal_gets_only_text),
		format_test(test_a_loss_stands_out_on_a_terminal),
		format_test(test_full_output),
		format_test(test_damage_gives_a_message_or_output),
	};

	return cmocka_run_group_tests_name("kvmtrace_format", tests, NULL, NULL);
}
