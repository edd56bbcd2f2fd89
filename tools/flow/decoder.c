// SPDX-License-Identifier: GPL-2.0-only
/*
 * The trace is cut into pieces during which the code does not change. A piece is decoded in runs:
 * each has a libipt decoder of its own, and lasts from a PSB to the piece's end or to an error.
 *
 * The functions that take a step return as flow_decoder_next() does, but with 0 for "go on".
 */
#include "flow/decoder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/message.h"
#include "flow/code_replay.h"

#define PSB_BYTES 16

/* libipt reads ahead, so it may have passed a whole PSB+ when it fails on what comes before. */
#define READ_AHEAD_BYTES 128

/*
 * Direct jumps use no packet, so a damaged trace can send libipt round a loop of them for ever.
 * This finds the loop by Brent's method.
 */
struct loop_guard {
	uint64_t offset; /* of the trace, when it last decided a branch */
	uint64_t jumps; /* since then */
	uint64_t landmark;
};

struct flow_decoder {
	struct mapping trace;
	struct pt_config config;
	struct code_replay code;
	uint64_t piece_end;
	uint64_t resume; /* no PSB before this offset is still unused */
	bool in_gap;

	struct pt_insn_decoder *run; /* NULL between runs */
	uint64_t run_start;
	int status; /* libipt's latest: flags, or an error */
	struct loop_guard guard;
};

static int read_code(uint8_t *bytes, size_t size, const struct pt_asid *asid, uint64_t address,
		     void *image)
{
	(void)asid;
	return (int)code_image_read(image, address, bytes, size) ?: -pte_nomap;
}

static uint64_t run_offset(const struct flow_decoder *decoder)
{
	uint64_t offset = 0;

	pt_insn_get_offset(decoder->run, &offset);
	return decoder->run_start + offset;
}

static int gap_step(struct flow_step *step, enum flow_gap_cause cause, uint64_t offset)
{
	*step = (struct flow_step){ .kind = STEP_GAP, .gap = { .cause = cause, .offset = offset } };
	return 1;
}

static void end_run(struct flow_decoder *decoder, uint64_t resume)
{
	pt_insn_free_decoder(decoder->run);
	decoder->run = NULL;
	decoder->resume = resume;
}

static int break_run(struct flow_decoder *decoder, struct flow_step *step, enum pt_error_code error)
{
	uint64_t offset = run_offset(decoder);

	if (error == pte_eos) {
		end_run(decoder, decoder->piece_end);
		return gap_step(step, GAP_CUT, decoder->piece_end);
	}
	end_run(decoder, MAX(decoder->resume, offset - MIN(offset, READ_AHEAD_BYTES)));
	gap_step(step, GAP_DAMAGED_TRACE, offset);
	step->gap.error = error;
	return 1;
}

static int start_run(struct flow_decoder *decoder, struct flow_step *step)
{
	uint64_t start = decoder->resume;
	uint64_t psb;

	/* libipt's type is also that of its encoder; a decoder does not write. */
	decoder->config.begin = (uint8_t *)decoder->trace.bytes + start;
	decoder->config.end = (uint8_t *)decoder->trace.bytes + decoder->piece_end;
	decoder->run = pt_insn_alloc_decoder(&decoder->config);
	if (!decoder->run)
		return fail("out of memory");
	decoder->run_start = start;
	decoder->guard = (struct loop_guard){};
	pt_image_set_callback(pt_insn_get_image(decoder->run), read_code, &decoder->code.image);

	decoder->status = pt_insn_sync_forward(decoder->run);
	if (pt_insn_get_sync_offset(decoder->run, &psb)) {
		end_run(decoder, decoder->piece_end);
		return gap_step(step, GAP_NO_PSB, start);
	}
	decoder->resume = start + psb + PSB_BYTES;
	return psb ? gap_step(step, GAP_NO_PSB, start) : 0;
}

static int start_piece(struct flow_decoder *decoder, struct flow_step *step)
{
	uint64_t start = decoder->piece_end;
	bool was_damaged = decoder->code.damaged;

	if (code_replay_advance(&decoder->code, start))
		return -1;
	decoder->resume = start;
	decoder->piece_end = MIN(decoder->code.next_change, decoder->trace.size);
	return decoder->code.damaged != was_damaged ? gap_step(step, GAP_DAMAGED_CODE, start) : 0;
}

/* Tracing that ends and begins again is no step: the vCPU ran nothing in between. */
static int take_event(struct flow_decoder *decoder, struct flow_step *step)
{
	struct pt_event event;

	/* A PSB+ gives events, so this keeps a later run from decoding its part twice. */
	decoder->resume = run_offset(decoder);
	decoder->guard.jumps = 0;
	decoder->status = pt_insn_event(decoder->run, &event, sizeof(event));
	if (decoder->status < 0)
		return 0;
	if (event.type == ptev_overflow)
		return gap_step(step, GAP_OVERFLOW, decoder->resume);
	if (event.type != ptev_async_branch || event.ip_suppressed)
		return 0;
	*step = (struct flow_step){
		.kind = STEP_INTERRUPT,
		.interrupt = { event.variant.async_branch.from, event.variant.async_branch.to },
	};
	return 1;
}

static bool goes_round_for_ever(struct flow_decoder *decoder, const struct pt_insn *insn)
{
	struct loop_guard *guard = &decoder->guard;
	uint64_t offset;

	if (insn->iclass == ptic_other)
		return false;
	offset = run_offset(decoder);
	if (offset != guard->offset || (insn->iclass != ptic_jump && insn->iclass != ptic_call)) {
		*guard = (struct loop_guard){ .offset = offset };
		return false;
	}
	if (guard->jumps && insn->ip == guard->landmark)
		return true;
	guard->jumps++;
	if (powerof2(guard->jumps))
		guard->landmark = insn->ip;
	return false;
}

/* To libipt, an instruction whose end is unknown is a bad one. */
static bool lacks_code(struct flow_decoder *decoder, uint64_t address)
{
	uint8_t bytes[pt_max_insn_size];

	if (decoder->status != -pte_bad_insn)
		return decoder->status == -pte_nomap;
	return code_image_read(&decoder->code.image, address, bytes, sizeof(bytes)) < sizeof(bytes);
}

static int take_instruction(struct flow_decoder *decoder, struct flow_step *step)
{
	struct pt_insn insn = {};

	decoder->status = pt_insn_next(decoder->run, &insn, sizeof(insn));
	if (lacks_code(decoder, insn.ip)) {
		break_run(decoder, step, pte_nomap);
		step->gap.cause = GAP_UNKNOWN_CODE;
		step->gap.address = insn.ip;
		return 1;
	}
	if (decoder->status < 0)
		return 0;
	if (goes_round_for_ever(decoder, &insn))
		return break_run(decoder, step, pte_bad_query);
	step->kind = STEP_INSTRUCTION;
	step->instruction = (struct flow_instruction){ insn.ip, insn.size, insn.iclass };
	return 1;
}

static int continue_run(struct flow_decoder *decoder, struct flow_step *step)
{
	if (decoder->status < 0)
		return break_run(decoder, step, pt_errcode(decoder->status));
	if (decoder->status & pts_event_pending)
		return take_event(decoder, step);
	if (!(decoder->status & pts_eos))
		return take_instruction(decoder, step);

	/* libipt would walk on to the next branch, but nothing says that the vCPU did. */
	if (!(decoder->status & pts_ip_suppressed))
		return break_run(decoder, step, pte_eos);
	end_run(decoder, decoder->piece_end);
	return 0;
}

static int next_step(struct flow_decoder *decoder, struct flow_step *step)
{
	int result = 0;

	while (!result) {
		if (decoder->run)
			result = continue_run(decoder, step);
		else if (decoder->resume < decoder->piece_end)
			result = start_run(decoder, step);
		else if (decoder->piece_end < decoder->trace.size)
			result = start_piece(decoder, step);
		else
			break;
	}
	return result;
}

int flow_decoder_next(struct flow_decoder *decoder, struct flow_step *step)
{
	int result;

	do
		result = next_step(decoder, step);
	while (result > 0 && step->kind == STEP_GAP && decoder->in_gap);
	decoder->in_gap = result > 0 && step->kind == STEP_GAP;
	return result;
}

struct flow_decoder *flow_decoder_new(const struct flow_source *source)
{
	struct flow_decoder *decoder = calloc(1, sizeof(*decoder));
	const struct cpu_model *cpu = &source->cpu;

	if (!decoder) {
		message("out of memory");
		return NULL;
	}
	decoder->trace = source->trace;
	decoder->code.records = source->code;
	pt_config_init(&decoder->config);
	decoder->config.cpu = (struct pt_cpu){ pcv_intel, cpu->family, cpu->model, cpu->stepping };

	/* A model that libipt does not know gets no workarounds; the software unit needs none. */
	pt_cpu_errata(&decoder->config.errata, &decoder->config.cpu);
	return decoder;
}

void flow_decoder_free(struct flow_decoder *decoder)
{
	pt_insn_free_decoder(decoder->run);
	code_image_free(&decoder->code.image);
	free(decoder);
}

void flow_gap_print(const struct flow_gap *gap, const struct symbols *symbols, FILE *out)
{
	static const char *const causes[] = {
		[GAP_OVERFLOW] = "the PT unit lost track of the guest (OVF)",
		[GAP_UNKNOWN_CODE] = "no code was recorded for ",
		[GAP_NO_PSB] = "the trace is damaged: a PSB is missing",
		[GAP_DAMAGED_TRACE] = "the trace is damaged: ",
		[GAP_DAMAGED_CODE] = "the code file is damaged: later changes of code are unknown",
		[GAP_CUT] = "the trace breaks off",
	};

	fprintf(out, "gap near trace offset 0x%" PRIx64 ": %s", gap->offset, causes[gap->cause]);
	if (gap->cause == GAP_UNKNOWN_CODE)
		symbols_print(symbols, gap->address, out);
	if (gap->cause == GAP_DAMAGED_TRACE)
		fputs(pt_errstr(gap->error), out);
}
