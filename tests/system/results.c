// SPDX-License-Identifier: GPL-2.0-only
#include "results.h"

#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "text.h"

static struct text result_file(const char *run, const char *suffix)
{
	return text_of_file(text_format("%s%s", run, suffix));
}

char *result_output(const char *run)
{
	return result_file(run, ".out").bytes;
}

char *result_messages(const char *run)
{
	return result_file(run, ".err").bytes;
}

const json_t *result_manifest(const char *run)
{
	const json_t *manifest = json_loads(result_file(run, ".rec/manifest.json").bytes, 0, NULL);

	assert_true(json_is_true(json_object_get(manifest, "complete")));
	return manifest;
}

struct events result_events(const char *run)
{
	const uint32_t magic = PTV_RECORD_MAGIC;
	struct text log = result_file(run, ".rec/events.kvmtrace.0");

	assert_true(log.size >= sizeof(magic));
	assert_memory_equal(log.bytes, &magic, sizeof(magic));
	return events_parse(log.bytes + sizeof(magic), log.size - sizeof(magic));
}

json_int_t json_number(const json_t *object, const char *key)
{
	const json_t *number = json_object_get(object, key);

	if (!json_is_integer(number))
		fail_msg("the manifest has no number \"%s\"", key);
	return json_integer_value(number);
}

void assert_status(const char *run, int expected)
{
	long status = strtol(result_file(run, ".status").bytes, NULL, 10);

	if (status != expected)
		fail_msg("%s ended with status %ld, not %d:\n%s%s", run, status, expected,
			 result_messages(run), result_output(run));
}

void assert_guest_passed(const char *run)
{
	struct text output = result_file(run, ".out");

	assert_status(run, 0);
	assert_non_null(memmem(output.bytes, output.size, "ok\n", strlen("ok\n")));
}
