/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_COMMON_CLOCK_H
#define TOOLS_COMMON_CLOCK_H

#include <stdint.h>
#include <time.h>

#include "common/macros.h"

/* The monotonic clock. */
static inline uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * MS_PER_SECOND + now.tv_nsec / NS_PER_MS;
}

#endif
