/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of a run of the events guest, which puts markers around each. */
#ifndef SYSTEM_EVENT_PARTS_H
#define SYSTEM_EVENT_PARTS_H

#include "events.h"
#include "guests/events.h"

struct events events_of_part(const char *run, enum part part);

/* The part's events are those of its table. */
void assert_part(const char *run, enum part part);

#endif
