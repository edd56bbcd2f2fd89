// SPDX-License-Identifier: GPL-2.0-only
#include "holdings.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/check.h"
#include "system/text.h"

#define HELD "/sys/module/leak_counter/parameters/held"
#define SETTLE_ATTEMPTS 40
#define SETTLE_US 50000

static long number_after(const char *path, const char *label)
{
	struct text text = text_of_file(path);
	const char *found = strstr(text.bytes, label);
	long number;

	assert_non_null(found);
	number = strtol(found + strlen(label), NULL, 10);
	free(text.bytes);
	return number;
}

static long count_mappings(bool show)
{
	struct text text = text_of_file("/proc/vmallocinfo"), rest = text;
	long count = 0;

	for (const char *line; (line = text_take_line(&rest));) {
		if (!strstr(line, "[ptvisor]") && !strstr(line, "relay_"))
			continue;
		if (show)
			print_message("%s\n", line);
		count++;
	}
	free(text.bytes);
	return count;
}

struct holdings holdings_now(void)
{
	/* Reading this adds up the counters of all CPUs. */
	free(text_of_file("/proc/sys/vm/stat_refresh").bytes);

	return (struct holdings){
		.pages = number_after(HELD, "pages"),
		.objects = number_after(HELD, "objects"),
		.mappings = count_mappings(false),
		.pins = number_after("/proc/vmstat", "nr_foll_pin_acquired") -
			number_after("/proc/vmstat", "nr_foll_pin_released"),
		.locked_kib = number_after("/proc/self/status", "VmLck:"),
		.module_users = number_after("/sys/module/ptvisor/refcnt", ""),
	};
}

void assert_holdings(const struct holdings *expected)
{
	struct holdings now;

	for (unsigned int attempt = 0; attempt < SETTLE_ATTEMPTS; attempt++) {
		now = holdings_now();
		if (!memcmp(&now, expected, sizeof(now)))
			return;
		usleep(SETTLE_US);
	}
	count_mappings(true);
	fail_msg("leaked %ld pages, %ld objects, %ld mappings, %ld pins, %ld locked KiB, %ld users",
		 now.pages - expected->pages, now.objects - expected->objects,
		 now.mappings - expected->mappings, now.pins - expected->pins,
		 now.locked_kib - expected->locked_kib, now.module_users - expected->module_users);
}
