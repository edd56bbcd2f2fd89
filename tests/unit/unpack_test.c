// SPDX-License-Identifier: GPL-2.0-only
/* Kernels and symbols that gzip, xz and zstd have compressed. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "boot/image.h"
#include "common/unpack.h"
#include "scratch.h"
#include "seeded.h"
#include "shell.h"
#include "symbols/copy.h"
#include "symbols/symbols.h"

static const char *const packers[] = { "gzip", "xz", "zstd -q", "pzstd -q" };

static void expect_image(const struct image *image, const char *path)
{
	size_t size;
	char *bytes = read_bytes(path, &size), last;

	assert_int_equal(image->size, size);
	assert_memory_equal(image->bytes, bytes, size);
	assert_int_equal(pread(image->fd, &last, 1, (off_t)size - 1), 1);
	assert_int_equal(last, bytes[size - 1]);
	free(bytes);
}

static void a_kernel_is_unpacked_and_an_initrd_is_not(void **state)
{
	struct image image;

	(void)state;
	shell("cp /bin/sh one; head -c 1M /dev/zero >two; cat one two >plain");
	for (size_t i = 0; i < ARRAY_SIZE(packers); i++) {
		shell("for part in one two; do %s -c $part; done >packed", packers[i]);
		assert_int_equal(image_open(&image, "packed"), 0);
		assert_true(image.unpacked && image_is_elf(&image));
		expect_image(&image, "plain");
		image_close(&image);

		assert_int_equal(image_open_verbatim(&image, "packed"), 0);
		assert_false(image.unpacked);
		expect_image(&image, "packed");
		image_close(&image);
	}
	assert_int_equal(image_open(&image, "plain"), 0);
	assert_false(image.unpacked);
	image_close(&image);
}

static void expect_main(struct symbols *symbols)
{
	struct symbol found[2];

	assert_int_equal(symbols_named(symbols, "main", found), 1);
	symbols_free(symbols);
}

static void symbols_are_read_and_recorded_unpacked(void **state)
{
	static const char *const files[] = { "elf", "map" };
	struct symbols symbols;
	struct folder folder;

	(void)state;
	shell("echo 'int main(void) { return 0; }' | cc -xc -o elf -; nm elf >map");
	for (size_t i = 0; i < ARRAY_SIZE(packers) * ARRAY_SIZE(files); i++) {
		const char *file = files[i % ARRAY_SIZE(files)];
		int fd;

		shell("rm -rf rec; mkdir rec; %s -c %s >packed", packers[i / ARRAY_SIZE(files)],
		      file);
		assert_int_equal(symbols_open(&symbols, "packed"), 0);
		expect_main(&symbols);

		fd = open("packed", O_RDONLY);
		assert_int_equal(folder_open(&folder, "rec"), 0);
		assert_int_equal(symbols_copy(&folder, fd, "packed"), 0);
		shell("cmp %s rec/symbols.%s", file, file);
		folder_close(&folder);
		close(fd);
	}
}

static int unpack_captured(const char *path, uint64_t limit)
{
	int fd;

	capture_begin();
	fd = unpack(open(path, O_RDONLY), path, limit, NULL);
	capture_end();
	return fd;
}

static void the_size_is_bounded(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(packers); i++) {
		shell("head -c 2M /dev/zero | %s -c >packed", packers[i]);
		assert_int_equal(close(unpack_captured("packed", 2 * MIB)), 0);
		assert_int_equal(unpack_captured("packed", MIB), -1);
		assert_contains(captured.err, "packed: it holds more than 1 MiB");
	}
}

/* Each of the formats has a checksum, so damage never gives other bytes. */
static void expect_refusal_or(const char *plain, size_t size)
{
	char *bytes = malloc(size + 1);
	bool unpacked;
	int fd;

	capture_begin();
	fd = unpack(open("damaged", O_RDONLY), "damaged", MIB, &unpacked);
	capture_end();
	assert_int_equal(fd < 0, captured.err[0] != '\0');
	if (fd >= 0 && unpacked) {
		assert_int_equal(read(fd, bytes, size + 1), size);
		assert_memory_equal(bytes, plain, size);
	}
	if (fd >= 0)
		close(fd);
	free(bytes);
}

static void damage_is_refused(void **state)
{
	(void)state;
	shell("seq 2000 >plain");
	for (size_t i = 0; i < 3; i++) {
		size_t plain_size, whole;
		char *plain = read_bytes("plain", &plain_size), *packed;

		shell("%s -c plain >packed", packers[i]);
		packed = read_bytes("packed", &whole);
		write_bytes("cut", packed, whole - 1);
		assert_int_equal(unpack_captured("cut", MIB), -1);
		assert_contains(captured.err, "cut short");
		for (unsigned int seed = 0; seed < 300; seed++) {
			size_t size = whole;
			uint8_t *damaged;

			seeded_start(seed);
			damaged = seeded_damage(packed, &size);
			write_bytes("damaged", damaged, size);
			free(damaged);
			expect_refusal_or(plain, plain_size);
		}
		free(packed);
		free(plain);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_kernel_is_unpacked_and_an_initrd_is_not),
		scratch_test(symbols_are_read_and_recorded_unpacked),
		scratch_test(the_size_is_bounded),
		scratch_test(damage_is_refused),
	};

	return cmocka_run_group_tests_name("unpack", tests, NULL, NULL);
}
