// SPDX-License-Identifier: GPL-2.0-only
#include "flow/code.h"

#include <string.h>
#include <sys/param.h>

struct flow_code flow_code_of(const struct flow_source *source)
{
	return (struct flow_code){ .segments = source->segments,
				   .segment_count = source->segment_count,
				   .replay.records = source->code };
}

void flow_code_free(struct flow_code *code)
{
	code_image_free(&code->replay.image);
}

static size_t read_segment(const struct flow_code *code, uint64_t address, uint8_t *bytes,
			   size_t size)
{
	for (size_t i = code->segment_count; i--;) {
		const struct code_segment *segment = &code->segments[i];
		uint64_t offset = address - segment->address;

		if (offset < segment->code.size) {
			size = MIN(size, segment->code.size - offset);
			memcpy(bytes, segment->code.bytes + offset, size);
			return size;
		}

		/* From its start on, a later segment hides the earlier ones. */
		if (segment->code.size)
			size = MIN(size, segment->address - address);
	}
	return 0;
}

size_t flow_code_read(struct flow_code *code, uint64_t address, uint8_t *bytes, size_t size)
{
	size_t done = 0, part;

	if (!code->segment_count)
		return code_image_read(&code->replay.image, address, bytes, size);
	while (done < size &&
	       (part = read_segment(code, address + done, bytes + done, size - done)))
		done += part;
	return done;
}

static int serve(uint8_t *bytes, size_t size, const struct pt_asid *asid, uint64_t address,
		 void *code)
{
	(void)asid;
	return (int)flow_code_read(code, address, bytes, size) ?: -pte_nomap;
}

void flow_code_serve(struct flow_code *code, struct pt_insn_decoder *decoder)
{
	pt_image_set_callback(pt_insn_get_image(decoder), serve, code);
}
