// SPDX-License-Identifier: GPL-2.0-only
#include "flow/code_image.h"

#include <ptvisor/control.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/message.h"
#include "common/set.h"
#include "common/x86.h"

struct code_page {
	uint64_t number; /* first, for it is the tree's key */
	uint8_t bytes[PAGE_BYTES];
	bool known[PAGE_BYTES];
};

static int compare_pages(const void *left, const void *right)
{
	return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct code_page *find_page(struct code_image *image, uint64_t number)
{
	if (!image->recent || image->recent->number != number) {
		struct code_page **found = tfind(&number, &image->pages, compare_pages);

		image->recent = found ? *found : NULL;
	}
	return image->recent;
}

static struct code_page *add_page(struct code_image *image, uint64_t number)
{
	struct code_page *page = calloc(1, sizeof(*page));

	if (!page)
		return NULL;
	page->number = number;
	if (tsearch(page, &image->pages, compare_pages))
		return page;
	free(page);
	return NULL;
}

int code_image_write(struct code_image *image, uint64_t address, const uint8_t *bytes, size_t size)
{
	uint64_t number = address / PAGE_BYTES;
	struct code_page *page = find_page(image, number) ?: add_page(image, number);

	if (!page)
		return fail("out of memory");
	memcpy(&page->bytes[address % PAGE_BYTES], bytes, size);
	memset(&page->known[address % PAGE_BYTES], true, size);
	return 0;
}

void code_image_forget_page(struct code_image *image, uint64_t address)
{
	struct code_page *page = find_page(image, address / PAGE_BYTES);

	if (page)
		memset(page->known, false, sizeof(page->known));
}

size_t code_image_read(struct code_image *image, uint64_t address, uint8_t *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		const struct code_page *page = find_page(image, (address + done) / PAGE_BYTES);
		size_t offset = (address + done) % PAGE_BYTES;
		size_t part = MIN(size - done, PAGE_BYTES - offset);
		const bool *unknown;

		if (!page)
			break;
		memcpy(bytes + done, &page->bytes[offset], part);
		unknown = memchr(&page->known[offset], false, part);
		if (unknown)
			return done + (unknown - &page->known[offset]);
		done += part;
	}
	return done;
}

void code_image_free(struct code_image *image)
{
	tdestroy(image->pages, free);
	*image = (struct code_image){};
}
