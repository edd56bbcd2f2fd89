/* SPDX-License-Identifier: GPL-2.0-only */
/* An access that no RAM serves: to a port, or to memory outside the slots. */
#ifndef VMM_CPU_DEVICE_ACCESS_H
#define VMM_CPU_DEVICE_ACCESS_H

#include <linux/types.h>

struct device_access {
	u64 address;
	u64 value;
	u16 further; /* reads of the same port that follow in one request, for REP INS */
	u8 size;
	bool port, write;
};

#endif
