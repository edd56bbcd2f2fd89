// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flow/code.h"

#include <linux/mm.h>

#include "vmm/vmx/vmcs.h"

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
	copy->version++;
	if (stream && end > start)
		stream_add_code(stream, linear + start, copy->bytes + start, end - start);
	return true;
}

static bool refresh(struct code_reader *reader)
{
	reader->recorded = true;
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

int code_decode(struct code_reader *reader, u64 ip, struct x86_insn *insn)
{
	unsigned int offset = offset_in_page(ip);
	unsigned int room = min_t(unsigned int, PAGE_4K - offset, INSN_MAX_BYTES);
	const u8 *code = reader->copy->bytes + offset;
	int err = x86_decode(insn, code, room, reader->mode);

	if (up_to_date(reader, offset, err ? room : insn->length))
		return err;
	return refresh(reader) ? x86_decode(insn, code, room, reader->mode) : -ENOSPC;
}

bool code_fetch(struct code_reader *reader, u64 ip, struct x86_insn *insn)
{
	int err;

	if (!code_open(reader, ip))
		return false;
	err = code_decode(reader, ip, insn);
	return err == -ENODATA ? fetch_across_pages(reader, ip, insn) : !err;
}

void code_forget(struct code_reader *reader)
{
	for (unsigned int i = 0; i < CODE_PAGES; i++) {
		reader->pages[i].valid = false;
		reader->pages[i].version++;
	}
}
