/* SPDX-License-Identifier: GPL-2.0-only */
/* The host memory behind a ToPA table. */
#ifndef PT_BUFFER_H
#define PT_BUFFER_H

#include "pt/engine.h"

/* Small enough for the page allocator to find, and 256 of them fit in one table. */
#define BUFFER_REGION_MAX_BYTES (512U << 10)

/* All zero is no buffer. */
struct pt_buffer {
	struct topa_layout layout;
	u64 regions[PTV_FLOW_MAX_BYTES / BUFFER_REGION_MAX_BYTES + 1];
};

extern struct phys_memory host_memory;

int buffer_alloc(struct pt_buffer *buffer, u64 main_bytes);
void buffer_free(struct pt_buffer *buffer);

/* -EFAULT. */
int buffer_copy(const struct pt_buffer *buffer, u8 __user *to, struct pt_extent extent);

/* Fills in address and size. The mapping keeps its pages after buffer_free(). */
int buffer_map(struct pt_buffer *buffer, struct ptv_flow_map *map);

#endif
