// SPDX-License-Identifier: GPL-2.0-only
/*
 * The trace is cut into pieces during which the code does not change. A piece is decoded in runs:
 * each has a libipt decoder of its own, and lasts from a PSB to the piece's end or to an error.
 * Offsets are those of the whole stream.
 *
 * The functions that take a step return as flow_decoder_next() does, but with 0 for "go on".
 */
#include "flow/decoder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/message.h"
#include "flow/code_replay.h"
#include "flow/marks.h"
#include "flow/pause.h"
#include "flow/pt_config.h"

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
	struct flow_source source;
	struct pt_config config;
	struct code_replay code;
	uint64_t piece_end;
	uint64_t trace_end;
	uint64_t resume; /* no PSB before this offset is still unused */
	uint64_t before_overflow; /* what resume was then; 0 once an instruction has followed */
	bool in_gap;

	struct pt_insn_decoder *run; /* NULL between runs */
	uint64_t run_start;
	int status; /* libipt's latest: flags, or an error */
	enum pt_exec_mode mode;
	struct loop_guard guard;

	struct flow_pause pause;
	struct flow_marks marks;
	uint64_t marks_after, marks_up_to; /* those that belong to the pause */
	struct flow_vector injected; /* by the last exit */
	unsigned int completed; /* instructions since that exit */

	bool has_queued;
	struct flow_step queued; /* it ended a pause, whose step comes first */
};

static size_t read_segments(const struct flow_source *source, uint64_t address, uint8_t *bytes,
			    size_t size)
{
	for (size_t i = source->segment_count; i--;) {
		const struct code_segment *segment = &source->segments[i];
		uint64_t offset = address - segment->address;

		if (offset < segment->code.size) {
			size_t part = MIN(size, segment->code.size - offset);

			memcpy(bytes, segment->code.bytes + offset, part);
			if (part == size)
				return size;
			return part +
			       read_segments(source, address + part, bytes + part, size - part);
		}
	}
	return 0;
}

static size_t read_code(struct flow_decoder *decoder, uint64_t address, uint8_t *bytes, size_t size)
{
	if (decoder->source.segment_count)
		return read_segments(&decoder->source, address, bytes, size);
	return code_image_read(&decoder->code.image, address, bytes, size);
}

static int serve_code(uint8_t *bytes, size_t size, const struct pt_asid *asid, uint64_t address,
		      void *decoder)
{
	(void)asid;
	return (int)read_code(decoder, address, bytes, size) ?: -pte_nomap;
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
	decoder->before_overflow = 0;
}

static int break_run(struct flow_decoder *decoder, struct flow_step *step, enum pt_error_code error)
{
	uint64_t offset = run_offset(decoder);

	if (error == pte_eos) {
		end_run(decoder, decoder->piece_end);
		return gap_step(step, GAP_CUT, decoder->piece_end);
	}

	/* libipt takes an OVF without a FUP for the end of tracing, and then passes over a PSB+. */
	end_run(decoder, decoder->before_overflow ?:
				 MAX(decoder->resume, offset - MIN(offset, READ_AHEAD_BYTES)));
	gap_step(step, GAP_DAMAGED_TRACE, offset);
	step->gap.error = error;
	return 1;
}

/* libipt's type is also that of its encoder; a decoder does not write. */
static uint8_t *packets_at(const struct flow_decoder *decoder, uint64_t offset)
{
	return (uint8_t *)decoder->source.trace.bytes + (offset - decoder->source.start_offset);
}

/* Padding holds nothing, and a flight recorder is expected to begin in the middle of packets. */
static int skip_to_psb(const struct flow_decoder *decoder, struct flow_step *step, uint64_t psb)
{
	uint64_t start = decoder->run_start;

	if (start && start == decoder->source.start_offset && psb < decoder->trace_end)
		return 0;
	for (uint64_t offset = start; offset < psb; offset++)
		if (*packets_at(decoder, offset))
			return gap_step(step, GAP_NO_PSB, start);
	return 0;
}

/* libipt reports such a run as cut short: it wants a packet that says where the vCPU is. */
static bool never_starts_tracing(const struct pt_config *config, uint64_t psb)
{
	struct pt_packet_decoder *packets = pt_pkt_alloc_decoder(config);
	bool idle = !pt_pkt_sync_set(packets, psb), in_psb = false;
	struct pt_packet packet;
	uint64_t end = 0;

	while (idle && pt_pkt_next(packets, &packet, sizeof(packet)) >= 0) {
		idle = packet.type != ppt_fup && packet.type != ppt_tip_pge &&
		       packet.type != ppt_ovf;
		in_psb = packet.type == ppt_psb || (in_psb && packet.type != ppt_psbend);
	}
	pt_pkt_get_offset(packets, &end);
	pt_pkt_free_decoder(packets);
	return idle && !in_psb && config->begin + end == config->end;
}

static int start_run(struct flow_decoder *decoder, struct flow_step *step)
{
	uint64_t start = decoder->resume;
	uint64_t psb;

	decoder->config.begin = packets_at(decoder, start);
	decoder->config.end = packets_at(decoder, decoder->piece_end);
	decoder->run = pt_insn_alloc_decoder(&decoder->config);
	if (!decoder->run)
		return fail("out of memory");
	decoder->run_start = start;
	decoder->guard = (struct loop_guard){};
	pt_image_set_callback(pt_insn_get_image(decoder->run), serve_code, decoder);

	decoder->status = pt_insn_sync_forward(decoder->run);
	if (pt_insn_get_sync_offset(decoder->run, &psb)) {
		end_run(decoder, decoder->piece_end);
		return skip_to_psb(decoder, step, decoder->piece_end);
	}
	decoder->resume = start + psb + PSB_BYTES;
	if (decoder->status == -pte_eos && never_starts_tracing(&decoder->config, psb))
		end_run(decoder, decoder->piece_end);
	return skip_to_psb(decoder, step, start + psb);
}

static int start_piece(struct flow_decoder *decoder, struct flow_step *step)
{
	uint64_t start = decoder->piece_end;
	bool was_damaged = decoder->code.damaged;

	if (code_replay_advance(&decoder->code, start))
		return -1;
	decoder->resume = start;
	decoder->piece_end = MIN(decoder->code.next_change, decoder->trace_end);
	return decoder->code.damaged != was_damaged ? gap_step(step, GAP_DAMAGED_CODE, start) : 0;
}

static void begin_pause(struct flow_decoder *decoder, uint64_t at, uint64_t to)
{
	struct flow_instruction *next = &decoder->pause.next;

	decoder->pause = (struct flow_pause){ true, to, { .address = at, .mode = decoder->mode } };

	/* Now, for the code may change during the pause. */
	if (at != UNKNOWN_ADDRESS)
		next->size = read_code(decoder, at, next->bytes, sizeof(next->bytes));
}

static int end_pause(struct flow_decoder *decoder, struct flow_step *step, uint64_t back)
{
	return flow_pause_end(&decoder->pause, &decoder->source.setup, back, step);
}

/* When an event is due, libipt has read its packets and none of the next event's. */
static int take_event(struct flow_decoder *decoder, struct flow_step *step)
{
	uint64_t previous = decoder->resume;
	struct pt_event event;

	/* A PSB+ gives events, so this keeps a later run from decoding its part twice. */
	decoder->resume = run_offset(decoder);
	decoder->guard.jumps = 0;
	decoder->status = pt_insn_event(decoder->run, &event, sizeof(event));
	if (decoder->status < 0)
		return 0;

	switch (event.type) {
	case ptev_overflow:
		decoder->before_overflow = previous;
		return gap_step(step, GAP_OVERFLOW, decoder->resume);
	case ptev_stop:
		/* What ended the trace was the stop range, and no filter. */
		decoder->pause.open = false;
		step->kind = STEP_STOP;
		return 1;
	case ptev_exec_mode:
		decoder->mode = event.variant.exec_mode.mode;
		return 0;
	case ptev_enabled:
		return end_pause(decoder, step, event.variant.enabled.ip);
	case ptev_disabled:
		begin_pause(decoder, UNKNOWN_ADDRESS,
			    event.ip_suppressed ? UNKNOWN_ADDRESS : event.variant.disabled.ip);
		return 0;
	case ptev_async_disabled:
		begin_pause(decoder, event.variant.async_disabled.at,
			    event.ip_suppressed ? UNKNOWN_ADDRESS :
						  event.variant.async_disabled.ip);
		decoder->marks_after = previous;
		decoder->marks_up_to = decoder->resume;
		return 0;
	case ptev_async_branch:
		step->kind = STEP_INTERRUPT;
		step->interrupt = (struct flow_interrupt){ .from = event.variant.async_branch.from,
							   .to = event.variant.async_branch.to };
		return !event.ip_suppressed;
	default:
		return 0;
	}
}

static int take_exit(struct flow_decoder *decoder, struct flow_step *step)
{
	struct flow_mark mark;

	if (!flow_marks_take(&decoder->marks, decoder->marks_after, decoder->marks_up_to, &mark)) {
		decoder->marks_up_to = 0;
		return 0;
	}
	*step = (struct flow_step){ .kind = STEP_EXIT, .exit = mark.exit };
	step->exit.address = decoder->pause.next.address;
	decoder->injected = mark.injected;
	decoder->completed = 0;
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
	return read_code(decoder, address, bytes, sizeof(bytes)) < sizeof(bytes);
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
	decoder->before_overflow = 0;
	step->kind = STEP_INSTRUCTION;
	step->instruction =
		(struct flow_instruction){ insn.ip, insn.size, insn.iclass, insn.mode, {} };
	memcpy(step->instruction.bytes, insn.raw, sizeof(insn.raw));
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
		if (decoder->marks_up_to)
			result = take_exit(decoder, step);
		else if (decoder->run)
			result = continue_run(decoder, step);
		else if (decoder->resume < decoder->piece_end)
			result = start_run(decoder, step);
		else if (decoder->piece_end < decoder->trace_end)
			result = start_piece(decoder, step);
		else
			return end_pause(decoder, step, UNKNOWN_ADDRESS);
	}
	return result;
}

/* A gap ends a pause, and so does a PSB+ that finds tracing on, with no TIP.PGE. */
static int next_in_order(struct flow_decoder *decoder, struct flow_step *step)
{
	int result;

	if (decoder->has_queued) {
		decoder->has_queued = false;
		*step = decoder->queued;
		return 1;
	}
	result = next_step(decoder, step);
	if (result > 0 && decoder->pause.open && step->kind != STEP_EXIT) {
		decoder->queued = *step;
		decoder->has_queued =
			end_pause(decoder, step,
				  step->kind == STEP_INSTRUCTION ? step->instruction.address :
								   UNKNOWN_ADDRESS);
	}
	return result;
}

/* An injected event comes at the instruction that exited, or just behind it. */
static void name_vector(struct flow_decoder *decoder, struct flow_step *step)
{
	if (step->kind == STEP_EXIT || (step->kind == STEP_INSTRUCTION && !decoder->completed++))
		return;
	if (step->kind == STEP_INTERRUPT)
		step->interrupt.vector = decoder->injected;
	else if (step->kind == STEP_EXCURSION && step->excursion.interrupted)
		step->excursion.entry.vector = decoder->injected;
	decoder->injected.kind = VECTOR_UNKNOWN;
}

int flow_decoder_next(struct flow_decoder *decoder, struct flow_step *step)
{
	int result;

	do
		result = next_in_order(decoder, step);
	while (result > 0 && step->kind == STEP_GAP && decoder->in_gap);
	decoder->in_gap = result > 0 && step->kind == STEP_GAP;
	if (result > 0 && decoder->injected.kind)
		name_vector(decoder, step);
	return result;
}

struct flow_decoder *flow_decoder_new(const struct flow_source *source)
{
	struct flow_decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder) {
		message("out of memory");
		return NULL;
	}
	decoder->source = *source;
	decoder->config = flow_pt_config(source);
	decoder->code.records = source->code;
	decoder->resume = decoder->piece_end = source->start_offset;
	decoder->trace_end = source->start_offset + source->trace.size;
	if (source->log && flow_marks_open(&decoder->marks, source->log, source->vcpu)) {
		flow_decoder_free(decoder);
		return NULL;
	}
	return decoder;
}

void flow_decoder_free(struct flow_decoder *decoder)
{
	pt_insn_free_decoder(decoder->run);
	code_image_free(&decoder->code.image);
	flow_marks_close(&decoder->marks);
	free(decoder);
}
