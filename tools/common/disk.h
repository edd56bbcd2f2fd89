/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_COMMON_DISK_H
#define TOOLS_COMMON_DISK_H

#include <stdbool.h>

/*
 * After a failed write to a file, named as for fstatat() with AT_EMPTY_PATH: whether errno means a
 * full disk. If so, a message names that disk, once in a process. errno stays as it is.
 */
bool disk_say_if_full(int folder, const char *path);

#endif
