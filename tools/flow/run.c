// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk through blocks does the work for as long as it can. Where it declines, libipt's
 * instruction decoder goes over the run once more in silence, and then does the rest.
 */
#include "flow/run.h"

#include "common/message.h"

int flow_run_open(struct flow_run *run, const struct pt_config *config, struct flow_code *code,
		  struct block_cache *blocks)
{
	*run = (struct flow_run){
		.walk = { .query = pt_qry_alloc_decoder(config), .code = code, .blocks = blocks }
	};
	return run->walk.query ? 0 : fail("out of memory");
}

void flow_run_close(struct flow_run *run)
{
	pt_qry_free_decoder(run->walk.query);
	pt_insn_free_decoder(run->exact);
	*run = (struct flow_run){};
}

static int hand_over(struct flow_run *run)
{
	struct pt_event event;
	struct pt_insn insn;
	int status;

	run->exact = pt_insn_alloc_decoder(pt_qry_get_config(run->walk.query));
	if (!run->exact)
		return -pte_nomem;
	flow_code_serve(run->walk.code, run->exact);
	status = pt_insn_sync_forward(run->exact);
	for (uint64_t i = 0; i < run->given && status >= 0; i++)
		status = status & pts_event_pending ?
				 pt_insn_event(run->exact, &event, sizeof(event)) :
				 pt_insn_next(run->exact, &insn, sizeof(insn));
	return status;
}

int flow_run_start(struct flow_run *run)
{
	int status = block_walk_start(&run->walk);

	return status == WALK_DECLINES ? hand_over(run) : status;
}

bool flow_run_psb(const struct flow_run *run, uint64_t *offset)
{
	return !pt_qry_get_sync_offset(run->walk.query, offset);
}

static int next_exactly(struct flow_run *run, struct flow_stretch *stretch)
{
	struct pt_insn insn = {};
	int status = pt_insn_next(run->exact, &insn, sizeof(insn));

	run->failed_at = insn.ip;
	run->single = flow_instruction_of(&insn);
	*stretch = (struct flow_stretch){ &run->single, status >= 0 };
	return status;
}

int flow_run_next(struct flow_run *run, struct flow_stretch *stretch)
{
	int status;

	if (run->exact)
		return next_exactly(run, stretch);
	status = block_walk_next(&run->walk, stretch);
	if (status != WALK_DECLINES) {
		run->given += stretch->count;
		run->failed_at = run->walk.address;
		return status;
	}
	stretch->count = 0;
	status = hand_over(run);
	return status < 0 ? status : next_exactly(run, stretch);
}

int flow_run_event(struct flow_run *run, struct pt_event *event)
{
	if (!run->exact) {
		int status = block_walk_event(&run->walk, event);

		if (status != WALK_DECLINES) {
			run->given++;
			return status;
		}
		status = hand_over(run);
		if (status < 0)
			return status;
	}
	return pt_insn_event(run->exact, event, sizeof(*event));
}

uint64_t flow_run_offset(const struct flow_run *run)
{
	uint64_t offset = 0;

	if (run->exact)
		pt_insn_get_offset(run->exact, &offset);
	else
		pt_qry_get_offset(run->walk.query, &offset);
	return offset;
}
