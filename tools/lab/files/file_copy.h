/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies between regular files that keep holes. Failures are -1 with errno, and no message. */
#ifndef TOOLS_LAB_FILES_FILE_COPY_H
#define TOOLS_LAB_FILES_FILE_COPY_H

#include <sys/types.h>

/* Makes one file equal to the start of another. It writes only the blocks that differ. */
int file_copy(int to, int from, off_t size);

/* Takes the room on the disk that this would need, and changes no byte. */
int file_copy_reserve(int to, int from, off_t size);

#endif
