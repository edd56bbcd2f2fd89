// SPDX-License-Identifier: GPL-2.0-only
#include "gdb/history.h"

#include <string.h>
#include <sys/param.h>

#include "common/progress.h"
#include "flow/decoder.h"
#include "flow/pt_config.h"
#include "gdb/connection.h"

int history_load(struct history *history)
{
	if (history->loaded)
		return 0;
	if (!flow_source_open(&history->source, history->target->recording, history->vcpu->vcpu)) {
		history->code.records = history->source.code;
		history->loaded = !code_replay_advance(&history->code, UINT64_MAX);
	}
	if (history->loaded)
		return 0;
	history_unload(history);
	return -1;
}

void history_unload(struct history *history)
{
	code_image_free(&history->code.image);
	flow_source_close(&history->source);
	*history = (struct history){ .target = history->target, .vcpu = history->vcpu };
}

size_t history_read_memory(struct history *history, uint64_t address, uint8_t *bytes, size_t size)
{
	size_t done = 0, part;

	do {
		size_t rest = MIN(size - done, PAGE_BYTES - (address + done) % PAGE_BYTES);

		part = guest_read_linear(history->target->ram, &history->vcpu->sregs,
					 address + done, bytes + done, rest);
		if (!part)
			part = code_image_read(&history->code.image, address + done, bytes + done,
					       rest);
		done += part;
	} while (part && done < size);
	return done;
}

static struct flow_source tail_of(const struct flow_source *source, size_t size)
{
	struct flow_source tail = *source;
	size_t skipped = source->trace.size - size;

	tail.start_offset += skipped;
	tail.trace = (struct mapping){ source->trace.bytes + skipped, size };
	return tail;
}

static bool is_still_there(struct history *history, const struct flow_instruction *insn)
{
	uint8_t now[sizeof(insn->bytes)];

	return history_read_memory(history, insn->address, now, insn->size) == insn->size &&
	       !memcmp(now, insn->bytes, insn->size);
}

/* 1 if an instruction in the last bytes of the trace has changed since it ran, else 0 or -1. */
static int tail_is_stale(struct history *history, size_t size)
{
	struct flow_source tail = tail_of(&history->source, size);
	struct flow_decoder *decoder = flow_decoder_new(&tail);
	struct flow_step step;
	int result;

	if (!decoder)
		return -1;
	progress_begin("checking the history for gdb", size, PROGRESS_PRINTS_AFTER);
	while ((result = flow_decoder_next(decoder, &step)) > 0 &&
	       (step.kind != STEP_INSTRUCTION || is_still_there(history, &step.instruction)))
		progress_update(flow_decoder_progress(decoder));
	progress_end();
	flow_decoder_free(decoder);
	return result;
}

/* Shortens a tail, by bisection, until it is not stale. */
static int trim(struct history *history, size_t *size)
{
	size_t sound = 0, stale = *size + 1;

	for (size_t guess = *size; guess > sound; guess = sound + (stale - sound) / 2) {
		int result = tail_is_stale(history, guess);

		if (result < 0)
			return -1;
		if (result)
			stale = guess;
		else
			sound = guess;
	}
	*size = sound;
	return 0;
}

int history_print(struct history *history, uint64_t limit, FILE *out)
{
	struct pt_cpu cpu = flow_pt_config(&history->source).cpu;
	size_t size = MIN(history->source.trace.size, limit);

	if (trim(history, &size))
		return -1;
	if (!size)
		return 0;
	fputs("<pt>", out);
	if (cpu.vendor == pcv_intel)
		fprintf(out,
			"<pt-config><cpu vendor='GenuineIntel' family='%u' model='%u' stepping='%u'/></pt-config>",
			cpu.family, cpu.model, cpu.stepping);
	fputs("<raw>", out);
	put_hex(out, tail_of(&history->source, size).trace.bytes, size);
	fputs("</raw></pt>", out);
	return 0;
}
