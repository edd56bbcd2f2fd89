// SPDX-License-Identifier: GPL-2.0-only
#include "flow/pause.h"

#include "flow/disassembly.h"

static bool has_ranges(const struct ptv_flow_filter *filter)
{
	for (unsigned int i = 0; i < PTV_FLOW_RANGES; i++)
		if (filter->ranges[i].kind == PTV_RANGE_FILTER)
			return true;
	return false;
}

static bool is_outside(const struct ptv_flow_filter *filter, uint64_t address)
{
	for (unsigned int i = 0; i < PTV_FLOW_RANGES; i++) {
		const struct ptv_flow_range *range = &filter->ranges[i];

		if (range->kind == PTV_RANGE_FILTER && address >= range->first &&
		    address <= range->last)
			return false;
	}
	return has_ranges(filter);
}

/* The hardware unit does not see an instruction that exits and that the hypervisor completes. */
static bool put_back(struct flow_pause *pause, uint64_t back, struct flow_step *step)
{
	unsigned int size = disassembly_length(&pause->next);

	if (pause->to != UNKNOWN_ADDRESS || !size || back != pause->next.address + size)
		return false;
	pause->next.size = size;
	pause->next.class = ptic_other;
	*step = (struct flow_step){ .kind = STEP_STRETCH, .stretch = { &pause->next, 1 } };
	return true;
}

static bool untraced(struct flow_step *step, uint64_t from, uint64_t to, uint64_t back)
{
	*step = (struct flow_step){
		.kind = STEP_UNTRACED,
		.untraced = { from != UNKNOWN_ADDRESS, { .from = from, .to = to }, back },
	};
	return true;
}

bool flow_pause_end(struct flow_pause *pause, const struct flow_setup *setup, uint64_t back,
		    struct flow_step *step)
{
	uint64_t at = pause->next.address;

	if (!pause->open)
		return false;
	pause->open = false;
	if (at == UNKNOWN_ADDRESS)
		return untraced(step, UNKNOWN_ADDRESS, pause->to, back);
	if (is_outside(&setup->filter, at))
		return untraced(step, UNKNOWN_ADDRESS, at, back);
	if (pause->to == UNKNOWN_ADDRESS && (back == at || back == UNKNOWN_ADDRESS))
		return false;
	if (setup->unit == FLOW_UNIT_HARDWARE && put_back(pause, back, step))
		return true;

	/* An interrupt leaves CR3 as it is, and never goes to user mode. */
	if (pause->to != UNKNOWN_ADDRESS || setup->unit == FLOW_UNIT_FOREIGN ||
	    (setup->filter.flags & PTV_FILTER_NO_KERNEL))
		return untraced(step, at, pause->to, back);
	if (setup->filter.flags || has_ranges(&setup->filter))
		return untraced(step, UNKNOWN_ADDRESS, UNKNOWN_ADDRESS, back);

	/*
	 * The software unit uses a TIP.PGD and a TIP.PGE to move the decoder, as when a 16-bit IP
	 * wraps around. That is no interrupt.
	 */
	if (setup->unit == FLOW_UNIT_SOFTWARE || back == UNKNOWN_ADDRESS)
		return false;
	*step = (struct flow_step){ .kind = STEP_INTERRUPT,
				    .interrupt = { .from = at, .to = back } };
	return true;
}
