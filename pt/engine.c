// SPDX-License-Identifier: GPL-2.0-only
#include "pt/engine.h"

#define PACKET_PAD 0x00
#define PSB_BYTES 16
static const u8 packet_ovf[] = { 0x02, 0xf3 };
static const u8 psb_pair[] = { 0x02, 0x82 };

static u64 unit_read(const struct pt_engine *engine, enum pt_msr msr)
{
	return engine->unit->read(engine->unit, msr);
}

static void unit_write(struct pt_engine *engine, enum pt_msr msr, u64 value)
{
	if (!engine->unit->write(engine->unit, msr, value))
		engine->state = PTV_FLOW_ERROR;
}

static void clear_status(struct pt_engine *engine, u64 bits)
{
	unit_write(engine, PT_MSR_STATUS, unit_read(engine, PT_MSR_STATUS) & ~bits);
}

static u64 region_bytes(const struct pt_engine *engine)
{
	return (u64)PAGE_4K << engine->layout.region_order;
}

static u64 total_bytes(const struct pt_engine *engine)
{
	return engine->config.buffer_bytes + PTV_FLOW_OVERFLOW_BYTES;
}

static bool keeps_end(const struct pt_engine *engine)
{
	return engine->config.flags & PTV_FLOW_KEEP_END;
}

static u8 *byte_at(const struct pt_engine *engine, u64 position)
{
	const struct topa_layout *layout = &engine->layout;
	u64 region = layout->regions[position / region_bytes(engine)];

	return layout->memory->map(layout->memory, region + position % region_bytes(engine), true);
}

static bool psb_is_at(const struct pt_engine *engine, u64 position)
{
	for (unsigned int i = 0; i < PSB_BYTES; i++)
		if (*byte_at(engine, position + i) != psb_pair[i % sizeof(psb_pair)])
			return false;
	return true;
}

/*
 * The overflow page's STOP cuts in the middle of a packet. From the last place where one is known
 * to start, at a PSB or where the unit last rested, the buffer becomes an OVF and padding.
 */
static void mark_overrun(struct pt_engine *engine)
{
	u64 end = total_bytes(engine), start = end - PSB_BYTES;

	while (start > engine->position && !psb_is_at(engine, start))
		start--;
	start = min_t(u64, max_t(u64, start, engine->position), end - sizeof(packet_ovf));
	for (u64 i = 0; start + i < end; i++)
		*byte_at(engine, start + i) = i < sizeof(packet_ovf) ? packet_ovf[i] : PACKET_PAD;
	engine->overrun = true;
	engine->overruns++;
}

/*
 * The PMI is late and two can merge, so the pointers say how far the unit came. The PMI only tells
 * of a flight recorder's whole round that the pointers do not show.
 */
u64 engine_sync(struct pt_engine *engine)
{
	u64 ptrs = unit_read(engine, PT_MSR_OUTPUT_MASK_PTRS);
	u64 main_bytes = engine->config.buffer_bytes;
	u64 position = PT_PTRS_INDEX(ptrs) * region_bytes(engine) + PT_PTRS_OFFSET(ptrs);
	bool pmi = engine->unit->take_pmi(engine->unit);
	bool filled, lapped;

	/* Only the END entry lies behind the overflow page. */
	if (PT_PTRS_INDEX(ptrs) > engine->layout.region_count)
		position = total_bytes(engine);
	if (position == total_bytes(engine) && position != engine->position && !keeps_end(engine))
		mark_overrun(engine);

	filled = engine->position < main_bytes && position >= main_bytes;
	lapped = keeps_end(engine) && (position < engine->position || (pmi && !filled));
	engine->fills += filled || (lapped && engine->position < main_bytes);
	if (lapped) {
		engine->base += total_bytes(engine);
		engine->wrapped = true;
	}
	engine->position = position;
	return engine->base + position;
}

/* With PacketByteCnt 0, the unit goes on with a PSB. */
static void move_pointers(struct pt_engine *engine, u64 position)
{
	engine->position = position;
	unit_write(engine, PT_MSR_OUTPUT_BASE, engine->layout.table);
	unit_write(engine, PT_MSR_OUTPUT_MASK_PTRS,
		   PT_PTRS(position / region_bytes(engine), position % region_bytes(engine)));
	clear_status(engine, PT_STATUS_BYTE_COUNT);
}

static void trace_off(struct pt_engine *engine)
{
	unit_write(engine, PT_MSR_CTL, config_ctl(&engine->config));
	engine_sync(engine);
	if (engine->overrun)
		clear_status(engine, PT_STATUS_STOPPED);
	engine->overrun = false;
	if (engine->position >= engine->config.buffer_bytes && !keeps_end(engine))
		engine->full = true;
}

/* Follows trace_off(). A trace that is to run stays PAUSED while there is a reason. */
static void settle(struct pt_engine *engine, enum ptv_flow_state state)
{
	if (engine->state == PTV_FLOW_ERROR)
		return;
	if (state == PTV_FLOW_TRACING || state == PTV_FLOW_PAUSED)
		state = engine->held || engine->full ? PTV_FLOW_PAUSED : PTV_FLOW_TRACING;
	engine->state = state;
	if (state == PTV_FLOW_TRACING)
		unit_write(engine, PT_MSR_CTL, config_ctl(&engine->config) | PT_CTL_TRACE_EN);
}

static void move_to(struct pt_engine *engine, enum ptv_flow_state state)
{
	trace_off(engine);
	settle(engine, state);
}

static bool is_running(const struct pt_engine *engine)
{
	return engine->state == PTV_FLOW_TRACING || engine->state == PTV_FLOW_PAUSED;
}

static void write_table(const struct pt_engine *engine)
{
	const struct topa_layout *layout = &engine->layout;
	u64 *table = (u64 *)layout->memory->map(layout->memory, layout->table, true);
	u32 count = layout->region_count;

	for (u32 i = 0; i < count; i++)
		table[i] = layout->regions[i] | layout->region_order << PT_TOPA_SIZE_SHIFT;
	table[count - 1] |= PT_TOPA_INT;
	table[count] = layout->regions[count] | (keeps_end(engine) ? 0 : PT_TOPA_STOP);
	table[count + 1] = layout->table | PT_TOPA_END;
}

/* A value that the guest moves to CR3 may have this bit, but CR3 itself never has. */
#define CR3_NO_FLUSH (1ULL << 63)

static void write_filter(struct pt_engine *engine)
{
	const struct ptv_flow_filter *filter = &engine->config.filter;

	if (filter->flags & PTV_FILTER_CR3)
		unit_write(engine, PT_MSR_CR3_MATCH, filter->cr3 & ~CR3_NO_FLUSH);
	for (unsigned int i = 0; i < PTV_FLOW_RANGES; i++) {
		if (!filter->ranges[i].kind)
			continue;
		unit_write(engine, PT_MSR_ADDR_FIRST + 2 * i, filter->ranges[i].first);
		unit_write(engine, PT_MSR_ADDR_FIRST + 2 * i + 1, filter->ranges[i].last);
	}
}

bool engine_allocate(struct pt_engine *engine, const struct topa_layout *layout,
		     const struct ptv_flow_config *config)
{
	if (engine->state != PTV_FLOW_DISABLED)
		return false;
	engine->state = PTV_FLOW_READY;
	engine->layout = *layout;
	engine->config = *config;
	engine->held = engine->full = engine->wrapped = false;
	write_table(engine);
	move_pointers(engine, 0);
	return true;
}

bool engine_start(struct pt_engine *engine)
{
	if (engine->state != PTV_FLOW_READY && engine->state != PTV_FLOW_STOPPED)
		return false;
	engine->held = false;
	write_filter(engine);
	clear_status(engine, ~0ULL);
	settle(engine, PTV_FLOW_TRACING);
	return true;
}

bool engine_pause(struct pt_engine *engine)
{
	if (!is_running(engine) || engine->held)
		return false;
	engine->held = true;
	move_to(engine, PTV_FLOW_PAUSED);
	return true;
}

bool engine_resume(struct pt_engine *engine)
{
	if (engine->state != PTV_FLOW_PAUSED || !engine->held)
		return false;
	engine->held = false;
	clear_status(engine, PT_STATUS_BYTE_COUNT);
	settle(engine, PTV_FLOW_TRACING);
	return true;
}

bool engine_stop(struct pt_engine *engine)
{
	if (!is_running(engine))
		return false;
	move_to(engine, PTV_FLOW_STOPPED);
	return true;
}

bool engine_flush(struct pt_engine *engine)
{
	if (engine->state != PTV_FLOW_TRACING)
		return false;
	engine->full = true;
	move_to(engine, PTV_FLOW_PAUSED);
	return true;
}

bool engine_filter(struct pt_engine *engine, const struct ptv_flow_filter *filter)
{
	if (engine->state == PTV_FLOW_DISABLED || engine->state == PTV_FLOW_ERROR)
		return false;
	trace_off(engine);
	engine->config.filter = *filter;
	write_filter(engine);
	settle(engine, engine->state);
	return true;
}

bool engine_free(struct pt_engine *engine)
{
	if (engine->state == PTV_FLOW_DISABLED || engine->state == PTV_FLOW_TRACING)
		return false;
	engine->base += engine->position;
	engine->position = 0;
	engine->state = PTV_FLOW_DISABLED;
	return true;
}

void engine_fail(struct pt_engine *engine)
{
	move_to(engine, PTV_FLOW_ERROR);
}

enum ptv_flow_state engine_check(struct pt_engine *engine)
{
	u64 status;

	if (engine->state != PTV_FLOW_TRACING)
		return engine->state;

	engine_sync(engine);
	status = unit_read(engine, PT_MSR_STATUS);
	if (status & PT_STATUS_ERROR)
		move_to(engine, PTV_FLOW_ERROR);
	else if ((status & PT_STATUS_STOPPED) && !engine->overrun)
		move_to(engine, PTV_FLOW_STOPPED);
	else if (engine->position >= engine->config.buffer_bytes && !keeps_end(engine))
		move_to(engine, PTV_FLOW_PAUSED);
	return engine->state;
}

/* It does not pause for a full buffer: a guest run may be half planned. The overflow page holds. */
u64 engine_switch(struct pt_engine *engine, struct pt_unit *unit)
{
	u64 ctl = config_ctl(&engine->config);
	u64 offset, status, ptrs;

	unit_write(engine, PT_MSR_CTL, ctl);
	offset = engine_sync(engine);
	status = unit_read(engine, PT_MSR_STATUS);
	if (unit != engine->unit) {
		ptrs = unit_read(engine, PT_MSR_OUTPUT_MASK_PTRS);
		engine->unit = unit;
		unit_write(engine, PT_MSR_OUTPUT_BASE, engine->layout.table);
		unit_write(engine, PT_MSR_OUTPUT_MASK_PTRS, ptrs);
		write_filter(engine);
	}
	unit_write(engine, PT_MSR_STATUS, status & ~PT_STATUS_BYTE_COUNT);
	if (engine->state == PTV_FLOW_TRACING)
		unit_write(engine, PT_MSR_CTL, ctl | PT_CTL_TRACE_EN);
	return offset;
}

u64 engine_cut(struct pt_engine *engine)
{
	return engine_switch(engine, engine->unit);
}

struct pt_extent engine_readable(const struct pt_engine *engine)
{
	u64 total = total_bytes(engine);

	if (engine->state < PTV_FLOW_PAUSED)
		return (struct pt_extent){ .stream_offset = engine->base };
	if (!engine->wrapped)
		return (struct pt_extent){ 0, engine->position, engine->base };
	return (struct pt_extent){ engine->position % total, total,
				   engine->base + engine->position - total };
}

void engine_drained(struct pt_engine *engine)
{
	if (engine->state < PTV_FLOW_PAUSED)
		return;
	engine->base += engine->position;
	engine->full = engine->wrapped = false;
	move_pointers(engine, 0);
	settle(engine, engine->state);
}
