/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest's RAM as it was at the end, as a file of the recording; see docs/recording.md. */
#ifndef TOOLS_RECORDING_SAVED_MEMORY_H
#define TOOLS_RECORDING_SAVED_MEMORY_H

#include <sys/types.h>

#include "recording/folder.h"
#include "recording/guest_memory.h"

/*
 * The ranges are that process's, in rising order. A page that it has never touched counts as zeros.
 * -1 after a message, and then no file is left.
 */
int saved_memory_write(const struct folder *folder, pid_t process, const struct ram_range *ranges,
		       size_t count);

struct saved_memory {
	struct guest_ram ram; /* what to read it through */
	struct mapping file;
	struct ram_range *extents; /* .bytes is NULL for zeros */
	size_t count;
	bool present; /* if not, nothing is RAM */
};

/* -1 after a message if the file is damaged or cut short. It can be closed after that too. */
int saved_memory_open(struct saved_memory *memory, const struct folder *folder);

/* For a reader that can do without it: false, in silence, if it is absent or damaged. */
bool saved_memory_open_if_sound(struct saved_memory *memory, const struct folder *folder);

void saved_memory_close(struct saved_memory *memory);

#endif
