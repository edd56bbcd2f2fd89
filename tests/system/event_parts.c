// SPDX-License-Identifier: GPL-2.0-only
#include "event_parts.h"

#include "check.h"
#include "event_tables.h"
#include "results.h"

/* A marker's exit: VMEXIT, EXIT_QUAL, IO_WRITE and IO_VALUE. */
#define MARKER_EVENTS 4

static const struct event *find_marker(struct events events, enum part part)
{
	const struct pattern marker = EVENT(IO_VALUE, MARKER_PORT, part, 1);

	for_each_event(event, events)
		if (event_matches(event, &marker, NULL))
			return event;
	fail_msg("marker %d is not in the log", part);
	return NULL;
}

struct events events_of_part(const char *run, enum part part)
{
	struct events all = events_of_guest(result_events(run));
	struct events rest = { .at = find_marker(all, part) + 1 };

	rest.count = all.at + all.count - rest.at;
	rest.count = find_marker(rest, PART_NONE) + 1 - MARKER_EVENTS - rest.at;
	return rest;
}

void assert_part(const char *run, enum part part)
{
	struct image image = image_open("events-64");

	assert_events(events_of_part(run, part), part_tables[part], &image);
}
