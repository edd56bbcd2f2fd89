/* SPDX-License-Identifier: GPL-2.0-only */
/* A Multiboot kernel that takes the same path every time, and ends with status 0. */
#ifndef TOOLS_CMD_SELFTEST_GUEST_H
#define TOOLS_CMD_SELFTEST_GUEST_H

#include <stdint.h>

extern const uint8_t selftest_guest[], selftest_guest_end[];

#endif
