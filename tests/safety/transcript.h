/* SPDX-License-Identifier: GPL-2.0-only */
/* What a test guest does on a device with KVM's interface, as lines of "what => outcome". */
#ifndef SAFETY_TRANSCRIPT_H
#define SAFETY_TRANSCRIPT_H

#include "system/text.h"
#include "system/vm.h"

#define TRANSCRIPT_ARROW " => "
#define TRANSCRIPT_EXIT "exit: " /* starts the line of an exit to the client */

/* It has every observation, every exit to the client, and the registers at the end. */
struct text transcript_of(const char *device, const char *guest, const struct cpuid_table *cpuid);

#endif
