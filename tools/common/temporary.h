/* SPDX-License-Identifier: GPL-2.0-only */
/* A private folder under TMPDIR. */
#ifndef TOOLS_COMMON_TEMPORARY_H
#define TOOLS_COMMON_TEMPORARY_H

#include <limits.h>

/* The purpose is one word for its name. -1 after a message. */
int temporary_folder_create(char path[PATH_MAX], const char *purpose);

/* With all that is in it. No link is followed. */
void temporary_folder_remove(const char *path);

#endif
