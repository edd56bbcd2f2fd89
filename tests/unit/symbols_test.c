// SPDX-License-Identifier: GPL-2.0-only
/* On ELF files that binutils makes. */
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/macros.h"
#include "names/places.h"
#include "scratch.h"
#include "seeded.h"

#define TEXT 0x100000

static const char assembly[] = ".globl _start, __text_start, function\n"
			       "__text_start:\n"
			       "_start: nop; .skip 15\n"
			       "alias:\n"
			       ".type function, @function\n"
			       "function: nop; .skip 7\n"
			       "inner: .skip 8\n"
			       ".size function, 16\n"
			       ".skip 16\n"
			       "\"odd\x1b[2J\": .skip 16\n"
			       "text_end:\n"
			       ".set constant, 0x100024\n"
			       ".data\n"
			       "variable: .skip 16\n";

static void link_with(char *width, char *option)
{
	char *argv[] = { "cc",
			 width,
			 option,
			 "-nostdlib",
			 "-static",
			 "-Wl,--build-id=none,-n",
			 "-Wl,-Ttext=0x100000,-Tdata=0x100100,--no-warn-rwx-segments",
			 "-o",
			 "elf",
			 "source.s",
			 NULL };
	int status;
	pid_t child;

	write_text("source.s", assembly);
	assert_int_equal(posix_spawnp(&child, argv[0], NULL, NULL, argv, environ), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

/* Captures the names of some addresses. */
static int print_names(const char *path)
{
	static const uint64_t offsets[] = { -1, 0, 0xf, 0x10, 0x18, 0x24, 0x3f, 0x40, 0x100 };
	int fd = open(path, O_RDONLY);
	struct symbols symbols;
	int result;

	capture_begin();
	result = symbols_load(&symbols, fd, path);
	close(fd);
	for (size_t i = 0; i < sizeof(offsets) / sizeof(*offsets); i++) {
		symbols_print(&symbols, TEXT + offsets[i], stdout);
		putchar(' ');
	}
	symbols_free(&symbols);
	capture_end();
	return result;
}

static void test_functions_and_labels(void **state)
{
	(void)state;
	for (int wide = 0; wide < 2; wide++) {
		link_with(wide ? "-m64" : "-m32", "-g");
		assert_int_equal(print_names("elf"), 0);
		assert_string_equal(captured.out, "0xfffff _start _start+0xf function function+0x8 "
						  "0x100024 odd\\x1b[2J+0xf 0x100040 0x100100 ");
	}
}

static void test_source_lines_move_with_the_symbols(void **state)
{
	const uint64_t offset = 0x10;
	struct places places;

	(void)state;
	link_with("-m64", "-g");
	assert_int_equal(symbols_open(&places.symbols, "elf"), 0);
	symbols_move(&places.symbols, offset);
	places_read_lines(&places);
	assert_string_equal(instruction_label(&places, TEXT + offset).text, "_start");
	assert_string_equal(line_label(&places, TEXT + offset).text, "source.s:3");
	places_close(&places);
}

static void test_maps_with_any_line_end(void **state)
{
	static const char *const ends[] = { "\n", "\r\n", "\r" };
	char map[64];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		sprintf(map, "100000 T one%s100010 t two%s100018 D data", ends[i], ends[i]);
		write_text("map", map);
		assert_int_equal(print_names("map"), 0);
		assert_contains(captured.out, " one one+0xf two 0x100018 ");
		sprintf(map, "100000 T one%s%swrong", ends[i], ends[i]);
		write_text("map", map);
		assert_int_equal(print_names("map"), -1);
		assert_contains(captured.err, "map:3 is not");
	}
}

static void test_files_without_symbols(void **state)
{
	(void)state;
	link_with("-m32", "-s");
	assert_int_equal(print_names("elf"), -1);
	assert_contains(captured.err, "elf has no symbol table");
	assert_contains(captured.out, "0xfffff 0x100000 ");
	assert_int_equal(print_names("source.s"), -1);
	assert_contains(captured.err, "source.s is neither an ELF file nor");
}

static void test_damaged_files(void **state)
{
	size_t whole;
	char *elf;

	(void)state;
	link_with("-m64", "-g0");
	elf = read_bytes("elf", &whole);
	for (unsigned int seed = 0; seed < 2000; seed++) {
		size_t size = whole;
		uint8_t *damaged;
		int result;

		seeded_start(seed);
		damaged = seeded_damage(elf, &size);
		write_bytes("damaged", damaged, size);
		free(damaged);
		result = print_names("damaged");
		assert_int_equal(result != 0, captured.err[0] != '\0');
		assert_null(strchr(captured.out, '\x1b'));
	}
	free(elf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(test_functions_and_labels),
		scratch_test(test_source_lines_move_with_the_symbols),
		scratch_test(test_maps_with_any_line_end),
		scratch_test(test_files_without_symbols),
		scratch_test(test_damaged_files),
	};

	return cmocka_run_group_tests_name("symbols", tests, NULL, NULL);
}
