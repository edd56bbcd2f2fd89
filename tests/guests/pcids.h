/* SPDX-License-Identifier: GPL-2.0-only */
/* What the pcids guest does. The filters in tests/system/groups use these numbers. */
#ifndef GUESTS_PCIDS_H
#define GUESTS_PCIDS_H

#include "runtime/layout.h"

#define TRACED_ROOT FREE_MEMORY
#define CALLS_INSIDE 3

#endif
