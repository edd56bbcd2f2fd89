// SPDX-License-Identifier: GPL-2.0-only
/* How far a relocated kernel runs from the addresses in its symbols. */
#include "common/message.h"
#include "recording/final_state.h"
#include "recording/manifest.h"
#include "recording/place.h"

int symbols_parse_offset(const char *text, uint64_t *offset)
{
	bool negative = text[0] == '-';

	if (!place_is_address(text + negative, offset))
		return fail("--symbols-offset takes 0xHEX or -0xHEX, not '%s'", text);
	if (negative)
		*offset = -*offset;
	return 0;
}

uint64_t symbols_recorded_offset(const struct folder *folder)
{
	json_auto_t *manifest = manifest_is_ours(folder) ? manifest_load(folder) : NULL;
	const json_t *value = json_object_get(manifest, "symbols_offset");
	uint64_t offset;

	if (manifest_hex(value, &offset))
		return offset;
	if (value)
		message("%s has no valid \"symbols_offset\"; the symbols are not moved",
			folder->path);
	return 0;
}
