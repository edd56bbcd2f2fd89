/* SPDX-License-Identifier: GPL-2.0-only */
/* Saves the state at the first triple fault of a guest that another process runs. */
#ifndef TOOLS_RECORDER_CRASH_CATCH_H
#define TOOLS_RECORDER_CRASH_CATCH_H

#include <jansson.h>

#include "recording/folder.h"

/*
 * If a vCPU waits after PTV_CRASH_CATCH: writes its guest's memory, lets it go on, and returns keys
 * for the manifest. Otherwise NULL, after a message if that is a failure.
 */
json_t *crash_catch(int control, const struct folder *folder);

#endif
