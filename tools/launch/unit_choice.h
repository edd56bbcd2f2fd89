/* SPDX-License-Identifier: GPL-2.0-only */
/* Which PT unit traces a guest when the user names none. */
#ifndef TOOLS_LAUNCH_UNIT_CHOICE_H
#define TOOLS_LAUNCH_UNIT_CHOICE_H

#include "recorder/recorder.h"

/*
 * Turns PTV_UNIT_BEST into the hardware unit if that is usable, takes the options and has passed the
 * self-test here, and else into the software unit. It runs that test if no result is on record.
 */
void unit_choose(struct recorder_options *options);

#endif
