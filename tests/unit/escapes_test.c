// SPDX-License-Identifier: GPL-2.0-only
/* What a guest's output may do to a terminal. */
#include <stdlib.h>
#include <string.h>

#include "machine/escapes.h"
#include "seeded.h"
#include "unit.h"

static char *filtered(const char *bytes, size_t size)
{
	struct escape_filter filter = {};
	size_t length;
	char *text;
	FILE *out = open_memstream(&text, &length);

	for (size_t i = 0; i < size; i++)
		escape_filter_put(&filter, bytes[i], out);
	escape_filter_finish(&filter, out);
	fclose(out);
	return text;
}

static void expect(const char *input, const char *expected)
{
	char *text = filtered(input, strlen(input));

	assert_string_equal(text, expected);
	free(text);
}

static void text_and_drawing_pass(void **state)
{
	(void)state;
	expect("a\tb\b\r\n", "a\tb\b\r\n");
	expect("é € 😀", "é € 😀");
	expect("\033[2J\033[1;1H", "\033[2J\033[1;1H");
	expect("\033[1;31mred", "\033[1;31mred\033[0m");
}

static void queries_and_modes_are_dropped(void **state)
{
	(void)state;
	expect("# \033[6n", "# ");
	expect("\033[?1049h\033[21t\033[>4;2m", "");
}

static void other_controls_become_text(void **state)
{
	(void)state;
	expect("\033]52;c;eA==\a", "\\x1b]52;c;eA==\a");
	expect("\033c\016\005", "\\x1bc\\x0e\\x05");
	expect("\2336n \302\2336n", "\\x9b6n \\xc2\\x9b6n");
	expect("\340\200\233", "\\xe0\\x80\\x9b");
	expect("\033[1\033[", "\\x1b[1\\x1b[");
}

static void no_input_gets_another_sequence_through(void **state)
{
	static const char alphabet[] = "\033\033\033[[[]P?;019mnHtc\\ \a\n\233\302\342\202";
	unsigned int sequences = 0;

	(void)state;
	seeded_start(1);
	for (unsigned int round = 0; round < 5000; round++) {
		char input[200];
		char *text;

		for (size_t i = 0; i < sizeof(input); i++)
			input[i] = alphabet[seeded_below(sizeof(alphabet))];
		text = filtered(input, sizeof(input));
		for (const char *at = text; (at = strchr(at, '\033')); at++, sequences++) {
			char final = at[2 + strspn(at + 2, "0123456789;")];

			assert_true(at[1] == '[' && (final == 'm' || final == 'H'));
		}
		assert_null(strstr(text, "\302\233"));
		free(text);
	}
	assert_true(sequences > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_and_drawing_pass),
		cmocka_unit_test(queries_and_modes_are_dropped),
		cmocka_unit_test(other_controls_become_text),
		cmocka_unit_test(no_input_gets_another_sequence_through),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
