/* SPDX-License-Identifier: GPL-2.0-only */
/* Two of the kernel's idioms, units, and the mark that editors put before text. */
#ifndef TOOLS_COMMON_MACROS_H
#define TOOLS_COMMON_MACROS_H

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

#define UTF8_BOM "\xef\xbb\xbf"

#define MS_PER_SECOND 1000
#define NS_PER_MS 1000000
#define NS_PER_SECOND 1000000000ULL

#endif
