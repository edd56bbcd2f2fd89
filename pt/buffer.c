// SPDX-License-Identifier: GPL-2.0-only
#include "pt/buffer.h"

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#define GFP_BUFFER (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Only the engine's own tables lead here. */
static u8 *map_host(struct phys_memory *memory, u64 address, bool write)
{
	return __va(address);
}

struct phys_memory host_memory = { .map = map_host };

static u64 region_bytes(const struct topa_layout *layout, u32 region)
{
	return region < layout->region_count ? PAGE_SIZE << layout->region_order : PAGE_SIZE;
}

static u64 total_bytes(const struct topa_layout *layout)
{
	return layout->region_count * region_bytes(layout, 0) + PAGE_SIZE;
}

static u8 *byte_at(const struct topa_layout *layout, u64 offset)
{
	return __va(layout->regions[offset / region_bytes(layout, 0)] +
		    offset % region_bytes(layout, 0));
}

/* Single pages, which can be mapped, and yet aligned to their size. 0 without memory. */
static u64 alloc_region(u64 bytes)
{
	u8 *region = alloc_pages_exact(bytes, GFP_BUFFER);

	return region ? __pa(region) : 0;
}

int buffer_alloc(struct pt_buffer *buffer, u64 main_bytes)
{
	struct topa_layout *layout = &buffer->layout;
	u64 bytes = min_t(u64, main_bytes, BUFFER_REGION_MAX_BYTES);
	bool complete;

	*layout = (struct topa_layout){
		.memory = &host_memory,
		.table = alloc_region(PAGE_SIZE),
		.regions = buffer->regions,
		.region_count = main_bytes / bytes,
		.region_order = get_order(bytes),
	};
	complete = layout->table;
	for (u32 i = 0; complete && i <= layout->region_count; i++) {
		buffer->regions[i] = alloc_region(region_bytes(layout, i));
		complete = buffer->regions[i];
	}
	if (!complete)
		buffer_free(buffer);
	return complete ? 0 : -ENOMEM;
}

void buffer_free(struct pt_buffer *buffer)
{
	const struct topa_layout *layout = &buffer->layout;

	for (u32 i = 0; i <= layout->region_count && buffer->regions[i]; i++)
		free_pages_exact(__va(buffer->regions[i]), region_bytes(layout, i));
	if (layout->table)
		free_pages_exact(__va(layout->table), PAGE_SIZE);
	memset(buffer, 0, sizeof(*buffer));
}

int buffer_copy(const struct pt_buffer *buffer, u8 __user *to, struct pt_extent extent)
{
	const struct topa_layout *layout = &buffer->layout;

	for (u64 done = 0, part; done < extent.size; done += part) {
		u64 offset = (extent.start + done) % total_bytes(layout);

		part = min_t(u64, extent.size - done, PAGE_SIZE - offset_in_page(offset));
		if (copy_to_user(to + done, byte_at(layout, offset), part))
			return -EFAULT;
		cond_resched();
	}
	return 0;
}

static int insert_pages(struct file *file, struct vm_area_struct *area)
{
	const struct topa_layout *layout = file->private_data;
	int err = layout ? 0 : -ENODEV;

	for (u64 offset = 0; !err && offset < total_bytes(layout); offset += PAGE_SIZE)
		err = vm_insert_page(area, area->vm_start + offset,
				     virt_to_page(byte_at(layout, offset)));
	return err;
}

static const struct file_operations map_operations = {
	.owner = THIS_MODULE,
	.mmap = insert_pages,
};

/* A shared mapping of a read-only file can never be made writable. */
int buffer_map(struct pt_buffer *buffer, struct ptv_flow_map *map)
{
	struct file *file =
		anon_inode_getfile("ptvisor-flow", &map_operations, &buffer->layout, O_RDONLY);

	if (IS_ERR(file))
		return PTR_ERR_OR_ZERO(file);
	map->size = total_bytes(&buffer->layout);
	map->address = vm_mmap(file, 0, map->size, PROT_READ, MAP_SHARED, 0);
	file->private_data = NULL;
	fput(file);
	return IS_ERR_VALUE((unsigned long)map->address) ? (int)map->address : 0;
}
