/* SPDX-License-Identifier: GPL-2.0-only */
/* What the script in-lab kept of a run NAME: NAME.rec, NAME.out, NAME.err and NAME.status. */
#ifndef SYSTEM_RESULTS_H
#define SYSTEM_RESULTS_H

#include <jansson.h>

#include "events.h"

/* The guest's serial output, and ptvisor's messages. */
char *result_output(const char *run);
char *result_messages(const char *run);

const json_t *result_manifest(const char *run);

/* The log of the lab's only CPU. */
struct events result_events(const char *run);

/* A member of a manifest, which must be there. */
json_int_t json_number(const json_t *object, const char *key);

/* A failure prints the run's output and messages. */
void assert_status(const char *run, int expected);

/* The guest got to its end with all of its own checks passed. */
void assert_guest_passed(const char *run);

#endif
