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
	reader->copy = code_slot(reader->pages, linear);
	reader->linear = linear;
	return reader->live;
}

static bool copy_is_of_this_page(const struct code_reader *reader)
{
	return reader->copy->valid && reader->copy->linear == reader->linear;
}

bool code_record(struct code_page *copy, u64 linear, const u8 *live, struct pt_stream *stream)
{
	unsigned int start = 0, end = PAGE_4K;
	const u64 *words = (const u64 *)live;

	if (stream && !stream_has_room_for_page(stream))
		return false;
	if (copy->valid && copy->linear == linear) {
		while (start < end && copy->words[start / 8] == READ_ONCE(words[start / 8]))
			start += 8;
		while (end > start && copy->words[end / 8 - 1] == READ_ONCE(words[end / 8 - 1]))
			end -= 8;
	} else {
		copy->linear = linear;
		copy->rewrites_itself = false;
	}
	memcpy(copy->bytes + start, live + start, end - start);
	copy->valid = true;
	if (stream && end > start)
		stream_add_code(stream, linear + start, copy->bytes + start, end - start);
	return true;
}

static bool refresh(struct code_reader *reader)
{
	if (reader->stream)
		stream_cut(reader->stream);
	return code_record(reader->copy, reader->linear, reader->live, reader->stream);
}

static bool up_to_date(const struct code_reader *reader, unsigned int offset, unsigned int size)
{
	return copy_is_of_this_page(reader) &&
	       code_matches(reader->copy, reader->live, offset, size);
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

static int decode(const struct code_reader *reader, u64 ip, unsigned int room,
		  struct x86_insn *insn)
{
	struct decoded_insn *known = &reader->decoded[ip % DECODED_INSNS];
	const u8 *code = reader->copy->bytes + offset_in_page(ip);
	u64 bytes;
	int err;

	if (room < sizeof(bytes))
		return x86_decode(insn, code, room, reader->mode);
	memcpy(&bytes, code, sizeof(bytes));
	if (known->insn.length && known->mode == reader->mode &&
	    !((bytes ^ known->bytes) & size_mask(known->insn.length))) {
		*insn = known->insn;
		return 0;
	}

	err = x86_decode(insn, code, room, reader->mode);
	if (!err && insn->length <= sizeof(bytes))
		*known = (struct decoded_insn){ bytes, reader->mode, *insn };
	return err;
}

bool code_fetch(struct code_reader *reader, u64 ip, struct x86_insn *insn)
{
	unsigned int offset = offset_in_page(ip);
	unsigned int room = min_t(unsigned int, PAGE_4K - offset, INSN_MAX_BYTES);
	int err;

	if (!code_open(reader, ip))
		return false;

	err = decode(reader, ip, room, insn);
	if (!up_to_date(reader, offset, err ? room : insn->length)) {
		if (!refresh(reader))
			return false;
		err = decode(reader, ip, room, insn);
	}
	return err == -ENODATA ? fetch_across_pages(reader, ip, insn) : !err;
}
