// SPDX-License-Identifier: GPL-2.0-only
#include "pt/engine.h"

#define PSB_EVERY_4K 1ULL
#define TRACE_EVERYTHING                                            \
	(PT_CTL_OS | PT_CTL_USER | PT_CTL_BRANCH_EN | PT_CTL_TOPA | \
	 PSB_EVERY_4K << PT_CTL_PSB_FREQ_SHIFT)

static u64 unit_read(const struct pt_engine *engine, enum pt_msr msr)
{
	return engine->unit->read(engine->unit, msr);
}

static void unit_write(struct pt_engine *engine, enum pt_msr msr, u64 value)
{
	if (!engine->unit->write(engine->unit, msr, value))
		engine->state = PTV_FLOW_ERROR;
}

static void move_to(struct pt_engine *engine, enum ptv_flow_state state)
{
	if (engine->state != PTV_FLOW_ERROR)
		engine->state = state;
	unit_write(engine, PT_MSR_CTL,
		   engine->ctl | (engine->state == PTV_FLOW_TRACING ? PT_CTL_TRACE_EN : 0));
}

/* The overflow page follows the main buffer's equal regions, so one formula covers it too. */
static u64 buffered(const struct pt_engine *engine)
{
	u64 ptrs = unit_read(engine, PT_MSR_OUTPUT_MASK_PTRS);

	return PT_PTRS_INDEX(ptrs) * engine->region_bytes + PT_PTRS_OFFSET(ptrs);
}

/* With PacketByteCnt 0, the unit starts with a PSB. */
static void ask_for_psb(struct pt_engine *engine)
{
	unit_write(engine, PT_MSR_STATUS, unit_read(engine, PT_MSR_STATUS) & ~PT_STATUS_BYTE_COUNT);
}

static void rewind_buffer(struct pt_engine *engine)
{
	unit_write(engine, PT_MSR_OUTPUT_BASE, engine->table_address);
	unit_write(engine, PT_MSR_OUTPUT_MASK_PTRS, PT_PTRS(0, 0));
	ask_for_psb(engine);
}

bool engine_attach(struct pt_engine *engine, struct pt_unit *unit, const struct topa_layout *layout)
{
	u32 count = layout->region_count;

	if (engine->state != PTV_FLOW_DISABLED)
		return false;

	for (u32 i = 0; i < count; i++)
		layout->table[i] = layout->regions[i] | layout->region_order << PT_TOPA_SIZE_SHIFT;
	layout->table[count - 1] |= PT_TOPA_INT;
	layout->table[count] = layout->regions[count];
	layout->table[count + 1] = layout->table_address | PT_TOPA_END;

	*engine = (struct pt_engine){
		.state = PTV_FLOW_READY,
		.unit = unit,
		.table_address = layout->table_address,
		.region_bytes = (u64)PAGE_4K << layout->region_order,
		.ctl = TRACE_EVERYTHING,
	};
	return true;
}

bool engine_start(struct pt_engine *engine)
{
	if (engine->state != PTV_FLOW_READY)
		return false;
	rewind_buffer(engine);
	move_to(engine, PTV_FLOW_TRACING);
	return true;
}

enum ptv_flow_state engine_check(struct pt_engine *engine)
{
	if (engine->state != PTV_FLOW_TRACING)
		return engine->state;

	if (unit_read(engine, PT_MSR_STATUS) & PT_STATUS_ERROR) {
		move_to(engine, PTV_FLOW_ERROR);
	} else if (engine->unit->take_pmi(engine->unit)) {
		engine->fills++;
		move_to(engine, PTV_FLOW_PAUSED);
	}
	return engine->state;
}

bool engine_stop(struct pt_engine *engine)
{
	if (engine->state != PTV_FLOW_TRACING && engine->state != PTV_FLOW_PAUSED)
		return false;
	move_to(engine, PTV_FLOW_STOPPED);
	return true;
}

u64 engine_cut(struct pt_engine *engine)
{
	u64 offset;

	unit_write(engine, PT_MSR_CTL, engine->ctl);
	ask_for_psb(engine);
	offset = engine->drained + buffered(engine);
	move_to(engine, engine->state);
	return offset;
}

u64 engine_drainable(struct pt_engine *engine)
{
	switch (engine->state) {
	case PTV_FLOW_PAUSED:
	case PTV_FLOW_STOPPED:
	case PTV_FLOW_ERROR:
		return buffered(engine);
	default:
		return 0;
	}
}

void engine_drained(struct pt_engine *engine)
{
	u64 bytes = engine_drainable(engine);

	if (!bytes)
		return;
	engine->drained += bytes;
	rewind_buffer(engine);
	if (engine->state == PTV_FLOW_PAUSED)
		move_to(engine, PTV_FLOW_TRACING);
}
