// SPDX-License-Identifier: GPL-2.0-only
#include "recording/saved_memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/message.h"
#include "recording/layout.h"

#define PAGEMAP "/proc/self/pagemap"
#define PAGEMAP_PRESENT_OR_SWAPPED (3ULL << 62)
#define PAGEMAP_BATCH 4096U

enum extent_kind {
	EXTENT_ZEROS,
	EXTENT_BYTES,
	EXTENT_END,
};

struct extent_header {
	uint64_t address;
	uint64_t size;
	uint64_t kind;
};

static const uint8_t zero_page[PAGE_BYTES];

static int write_extent(struct folder_file *file, const struct ram_range *range,
			const struct extent_header *extent)
{
	if (!extent->size)
		return 0;
	if (folder_file_append(file, extent, sizeof(*extent)))
		return -1;
	if (extent->kind == EXTENT_ZEROS)
		return 0;
	return folder_file_append(file, range->bytes + (extent->address - range->address),
				  extent->size);
}

/* Reading a page that was never touched would cost a fault, so the kernel is asked first. */
static int write_range(struct folder_file *file, int pagemap, const struct ram_range *range)
{
	struct extent_header extent = { .address = range->address };
	uint64_t entries[PAGEMAP_BATCH];
	size_t pages = range->size / PAGE_BYTES;

	for (size_t page = 0; page < pages; page++) {
		const uint8_t *bytes = range->bytes + page * PAGE_BYTES;
		size_t batch = MIN(pages - page, PAGEMAP_BATCH) * sizeof(*entries);
		off_t position = (off_t)((uintptr_t)bytes / PAGE_BYTES * sizeof(*entries));
		enum extent_kind kind = EXTENT_ZEROS;

		if (page % PAGEMAP_BATCH == 0 &&
		    pread(pagemap, entries, batch, position) != (ssize_t)batch)
			return fail("cannot read " PAGEMAP ": %m");
		if (entries[page % PAGEMAP_BATCH] & PAGEMAP_PRESENT_OR_SWAPPED &&
		    memcmp(bytes, zero_page, PAGE_BYTES) != 0)
			kind = EXTENT_BYTES;
		if (kind != extent.kind) {
			if (write_extent(file, range, &extent))
				return -1;
			extent = (struct extent_header){ extent.address + extent.size, 0, kind };
		}
		extent.size += PAGE_BYTES;
	}
	return write_extent(file, range, &extent);
}

int saved_memory_write(const struct folder *folder, const struct ram_range *ranges, size_t count)
{
	const struct extent_header end = { .kind = EXTENT_END };
	int pagemap = open(PAGEMAP, O_RDONLY | O_CLOEXEC);
	struct folder_file file = {};
	int failed;

	if (pagemap < 0)
		return fail("cannot read " PAGEMAP ": %m");
	failed = folder_file_create(&file, folder, MEMORY_FILE);
	for (size_t i = 0; i < count && !failed; i++)
		failed = write_range(&file, pagemap, &ranges[i]);
	if (!failed)
		failed = folder_file_append(&file, &end, sizeof(end));
	close(pagemap);
	return folder_file_close(&file) || failed ? -1 : 0;
}

static int compare_address(const void *key, const void *element)
{
	const struct ram_range *extent = element;
	uint64_t address = *(const uint64_t *)key;

	return address < extent->address ? -1 : address - extent->address >= extent->size;
}

static const uint8_t *saved_page(const struct guest_ram *ram, uint64_t address)
{
	const struct saved_memory *memory = (const struct saved_memory *)ram;
	const struct ram_range *extent;

	if (!memory->count)
		return NULL;
	extent =
		bsearch(&address, memory->extents, memory->count, sizeof(*extent), compare_address);
	if (!extent)
		return NULL;
	return extent->bytes ? extent->bytes + (address - extent->address) : zero_page;
}

/* How many extents there are, or -1 if the file is not in order. Lists them, if given a place. */
static ssize_t scan(const struct mapping *file, struct ram_range *extents)
{
	struct extent_header header;
	uint64_t floor = 0;
	size_t offset = 0;

	for (ssize_t count = 0; file->size - offset >= sizeof(header); count++) {
		struct ram_range extent = {};

		memcpy(&header, file->bytes + offset, sizeof(header));
		offset += sizeof(header);
		if (header.kind == EXTENT_END)
			return count;
		if (header.kind > EXTENT_END || (header.address | header.size) % PAGE_BYTES ||
		    header.address < floor || header.address + header.size <= header.address)
			break;
		if (header.kind == EXTENT_BYTES) {
			if (header.size > file->size - offset)
				break;
			extent.bytes = file->bytes + offset;
			offset += header.size;
		}
		extent.address = header.address;
		extent.size = header.size;
		floor = header.address + header.size;
		if (extents)
			extents[count] = extent;
	}
	return -1;
}

int saved_memory_open(struct saved_memory *memory, const struct folder *folder)
{
	ssize_t count;

	*memory = (struct saved_memory){ .ram.page = saved_page };
	if (!folder_has(folder, MEMORY_FILE))
		return 0;
	if (folder_map(folder, MEMORY_FILE, &memory->file))
		return -1;
	count = scan(&memory->file, NULL);
	if (count < 0)
		return fail("%s/" MEMORY_FILE " is damaged or cut short", folder->path);
	memory->extents = calloc(count + 1, sizeof(*memory->extents));
	if (!memory->extents)
		return fail("out of memory");
	scan(&memory->file, memory->extents);
	memory->count = count;
	memory->present = true;
	return 0;
}

void saved_memory_close(struct saved_memory *memory)
{
	free(memory->extents);
	mapping_free(&memory->file);
}
