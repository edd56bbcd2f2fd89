// SPDX-License-Identifier: GPL-2.0-only
#include "flow/code_replay.h"

#include <ptvisor/control.h>
#include <string.h>

static bool is_sound(const struct code_replay *replay, const struct ptv_code_record *record)
{
	return record->trace_offset >= replay->played && !record->reserved &&
	       record->size <= PTV_CODE_MAX_BYTES - record->address % PTV_CODE_MAX_BYTES;
}

/* Any of the code may have changed at any time since the last sound record. */
static int give_up(struct code_replay *replay)
{
	code_image_free(&replay->image);
	replay->records.size = 0;
	replay->changes++;
	replay->damaged = true;
	return 0;
}

int code_replay_advance(struct code_replay *replay, uint64_t trace_offset)
{
	struct mapping *records = &replay->records;
	struct ptv_code_record record;

	replay->next_change = UINT64_MAX;
	while (records->size) {
		if (records->size < sizeof(record))
			return give_up(replay);
		memcpy(&record, records->bytes, sizeof(record));
		if (!is_sound(replay, &record))
			return give_up(replay);
		if (record.trace_offset > trace_offset) {
			replay->next_change = record.trace_offset;
			break;
		}
		if (records->size - sizeof(record) < record.size)
			return give_up(replay);
		if (!record.size)
			code_image_forget_page(&replay->image, record.address);
		else if (code_image_write(&replay->image, record.address,
					  records->bytes + sizeof(record), record.size))
			return -1;
		replay->changes++;
		replay->played = record.trace_offset;
		records->bytes += sizeof(record) + record.size;
		records->size -= sizeof(record) + record.size;
	}
	return 0;
}
