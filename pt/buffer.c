// SPDX-License-Identifier: GPL-2.0-only
#include "pt/buffer.h"

#include <linux/gfp.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/uaccess.h>

#define GFP_BUFFER (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Only the engine's own tables lead here. */
static u8 *map_host(struct phys_memory *memory, u64 address, bool write)
{
	return __va(address);
}

struct phys_memory host_memory = { .map = map_host };

bool buffer_size_valid(u64 bytes)
{
	return bytes >= PTV_FLOW_MIN_BYTES && bytes <= PTV_FLOW_MAX_BYTES && is_power_of_2(bytes);
}

static unsigned int order_of(const struct topa_layout *layout, u32 region)
{
	return region < layout->region_count ? layout->region_order : 0;
}

int buffer_alloc(struct pt_buffer *buffer, u64 bytes)
{
	struct topa_layout *layout = &buffer->layout;
	u64 region_bytes = min_t(u64, bytes, BUFFER_REGION_MAX_BYTES);

	layout->regions = buffer->regions;
	layout->region_order = get_order(region_bytes);
	layout->region_count = bytes / region_bytes;
	layout->table = (u64 *)__get_free_page(GFP_BUFFER);
	if (!layout->table)
		return -ENOMEM;
	layout->table_address = __pa(layout->table);

	for (u32 i = 0; i <= layout->region_count; i++) {
		unsigned long region = __get_free_pages(GFP_BUFFER, order_of(layout, i));

		if (!region)
			return -ENOMEM;
		buffer->regions[i] = __pa(region);
	}
	return 0;
}

void buffer_free(struct pt_buffer *buffer)
{
	const struct topa_layout *layout = &buffer->layout;

	for (u32 i = 0; i <= layout->region_count && buffer->regions[i]; i++)
		free_pages((unsigned long)__va(buffer->regions[i]), order_of(layout, i));
	free_page((unsigned long)layout->table);
}

int buffer_copy(const struct pt_buffer *buffer, u8 __user *to, u64 bytes)
{
	const struct topa_layout *layout = &buffer->layout;

	for (u32 i = 0; bytes && i <= layout->region_count; i++) {
		u64 part = min_t(u64, bytes, PAGE_SIZE << order_of(layout, i));

		if (copy_to_user(to, __va(buffer->regions[i]), part))
			return -EFAULT;
		to += part;
		bytes -= part;
	}
	return 0;
}
