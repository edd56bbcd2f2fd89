// SPDX-License-Identifier: GPL-2.0-only
#include "flows.h"

#include <string.h>

#include "check.h"
#include "results.h"

char *guest_of(const char *run)
{
	return text_format("%.*s", (int)strcspn(run, "."), run);
}

const json_t *only_stream(const char *run)
{
	const json_t *streams = json_object_get(result_manifest(run), "streams");

	assert_int_equal(json_array_size(streams), 1);
	return json_array_get(streams, 0);
}

struct text trace_of(const char *run)
{
	return text_of_file(text_format("%s.rec/vcpu0.pt", run));
}

struct path path_of_text(struct text text)
{
	struct path path = {};
	char *line;

	while ((line = text_take_line(&text))) {
		if (line[strspn(line, "0123456789abcdef")])
			fail_msg("not an address: %s", line);
		path_append(&path, text_take_hex(&line));
	}
	return path;
}

struct path decoded_path(const char *run)
{
	assert_guest_passed(run);
	assert_int_equal(json_number(only_stream(run), "gaps"), 0);
	return path_of_text(text_of_command(text_format("ptvisor flow --ips %s.rec 2>&1", run)));
}

/*
 * QEMU logs "Trace 0: HOST [CS_BASE/ADDRESS/..." before each instruction, and takes that back
 * with a "Stopped" line if it did not run it after all. It logs a REP instruction for each round.
 * Nothing else in these guests follows itself, so repeats are folded here, and only here.
 */
struct path qemu_path(const char *guest)
{
	struct text log = text_of_file(text_format(GUEST_FOLDER "/%s.qemu", guest));
	uint64_t entry = image_open(guest).entry;
	struct path path = {};
	char *line;

	while ((line = text_take_line(&log))) {
		char *field = strchr(line, '/');
		uint64_t address;

		if (!strncmp(line, "Stopped", strlen("Stopped")))
			continue; /* its line comes again, as a repeat */
		assert_non_null(field);
		field++;
		address = text_take_hex(&field);
		if (path.count ? address != path.addresses[path.count - 1] : address == entry)
			path_append(&path, address);
	}
	assert_true(path.count > 0);
	return path;
}
