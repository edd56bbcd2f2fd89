/* SPDX-License-Identifier: GPL-2.0-only */
/* The host memory behind a ToPA table. */
#ifndef PT_BUFFER_H
#define PT_BUFFER_H

#include "pt/engine.h"

/* Small enough for the page allocator to find, and 256 of them fit in one table. */
#define BUFFER_REGION_MAX_BYTES (512U << 10)

struct pt_buffer {
	struct topa_layout layout;
	u64 regions[PTV_FLOW_MAX_BYTES / BUFFER_REGION_MAX_BYTES + 1];
};

extern struct phys_memory host_memory;

bool buffer_size_valid(u64 bytes);

/* The buffer must be zeroed, and needs buffer_free() even if this fails with -ENOMEM. */
int buffer_alloc(struct pt_buffer *buffer, u64 bytes);
void buffer_free(struct pt_buffer *buffer);

/* Copies the first bytes of the main buffer and the overflow page. -EFAULT. */
int buffer_copy(const struct pt_buffer *buffer, u8 __user *to, u64 bytes);

#endif
