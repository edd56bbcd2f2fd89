/* SPDX-License-Identifier: GPL-2.0-only */
/* Paths, as both ends of the lab handle them. */
#ifndef TOOLS_COMMON_PATH_H
#define TOOLS_COMMON_PATH_H

#include <limits.h>
#include <stdbool.h>

/* Whether path is folder or lies beneath it, by their text alone. */
bool path_within(const char *path, const char *folder);

/* Both return -1 after a message if the result is too long. */
int path_format(char path[PATH_MAX], const char *format, ...) __attribute__((format(printf, 2, 3)));
int path_join(char joined[PATH_MAX], const char *folder, const char *name);

/* Finds an executable file in a list of folders such as PATH. */
bool path_search(char found[PATH_MAX], const char *folders, const char *name);

#endif
