/* SPDX-License-Identifier: GPL-2.0-only */
/* Exit reasons. Intel and AMD give the same numbers different meanings. */
#ifndef TOOLS_NAMES_REASON_H
#define TOOLS_NAMES_REASON_H

#include "names/label.h"

enum vendor {
	VENDOR_INTEL,
	VENDOR_AMD,
};

/* As in a manifest: "intel" or "amd". */
const char *vendor_name(enum vendor vendor);

/* Linux's name for the code of a VMEXIT record, or its number. */
struct label reason_label(enum vendor vendor, uint32_t reason);

#endif
