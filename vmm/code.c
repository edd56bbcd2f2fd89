// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/code.h"

#include <linux/mm.h>

#include "vmm/vmcs.h"

bool code_open(struct code_reader *reader, u64 ip)
{
	struct phys_memory *memory = reader->paging.memory;
	u64 linear = ip & PAGE_MASK;

	if (reader->live && reader->linear == linear)
		return true;

	reader->live = NULL;
	if (!is_canonical(linear) ||
	    walk_translate(&reader->paging, linear, reader->privilege | WALK_FETCH, WALK_PEEK,
			   &reader->where))
		return false;
	reader->live = memory->map(memory, reader->where.address, false);
	reader->copy = &reader->pages[PHYS_PFN(linear) % CODE_PAGES];
	reader->linear = linear;
	return reader->live;
}

static bool copy_is_of_this_page(const struct code_reader *reader)
{
	return reader->copy->valid && reader->copy->linear == reader->linear;
}

/* Records the open page from its first to its last changed byte. */
static bool refresh(struct code_reader *reader)
{
	struct code_page *copy = reader->copy;
	unsigned int start = 0, end = PAGE_4K;

	if (copy_is_of_this_page(reader)) {
		while (start < end - 1 && copy->bytes[start] == READ_ONCE(reader->live[start]))
			start++;
		while (end - 1 > start && copy->bytes[end - 1] == READ_ONCE(reader->live[end - 1]))
			end--;
	} else {
		copy->linear = reader->linear;
		copy->rewrites_itself = false;
	}
	memcpy(copy->bytes + start, reader->live + start, end - start);
	copy->valid = stream_add_code(reader->stream, copy->linear + start, copy->bytes + start,
				      end - start);
	return copy->valid;
}

static bool up_to_date(const struct code_reader *reader, unsigned int offset, unsigned int size)
{
	return copy_is_of_this_page(reader) &&
	       !memcmp(reader->copy->bytes + offset, reader->live + offset, size);
}

static bool fetch_across_pages(struct code_reader *reader, u64 ip, struct x86_insn *insn)
{
	unsigned int here = PAGE_4K - offset_in_page(ip), there = INSN_MAX_BYTES - here;
	u8 bytes[INSN_MAX_BYTES];

	memcpy(bytes, reader->copy->bytes + offset_in_page(ip), min_t(size_t, here, sizeof(bytes)));
	if (!code_open(reader, (ip + here) & mode_mask(reader->mode)) ||
	    !(up_to_date(reader, 0, there) || refresh(reader)))
		return false;
	memcpy(bytes + here, reader->copy->bytes, there);
	return !x86_decode(insn, bytes, sizeof(bytes), reader->mode);
}

bool code_fetch(struct code_reader *reader, u64 ip, struct x86_insn *insn)
{
	unsigned int offset = offset_in_page(ip);
	unsigned int room = min_t(unsigned int, PAGE_4K - offset, INSN_MAX_BYTES);
	int err;

	if (!code_open(reader, ip))
		return false;

	err = x86_decode(insn, reader->copy->bytes + offset, room, reader->mode);
	if (!up_to_date(reader, offset, err ? room : insn->length)) {
		if (!refresh(reader))
			return false;
		err = x86_decode(insn, reader->copy->bytes + offset, room, reader->mode);
	}
	return err == -ENODATA ? fetch_across_pages(reader, ip, insn) : !err;
}
