/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The engine: one vCPU's trace as a state machine over a PT unit and a ToPA buffer. The caller
 * serializes all calls, and makes them while the guest is not running.
 */
#ifndef PT_ENGINE_H
#define PT_ENGINE_H

#include "pt/config.h"
#include "pt/unit.h"

/* The main buffer is region_count regions of 4 KiB << region_order, each aligned to its size. */
struct topa_layout {
	struct phys_memory *memory;
	u64 table; /* a page; like the regions, a physical address */
	const u64 *regions; /* the overflow page comes last */
	u32 region_count;
	u32 region_order;
};

/* All zero but for the unit is PTV_FLOW_DISABLED. */
struct pt_engine {
	struct pt_unit *unit;
	enum ptv_flow_state state;
	bool held, full; /* why it is PAUSED: by request, for a drain, or both */
	struct topa_layout layout;
	struct ptv_flow_config config;

	u64 base; /* the stream offset of the buffer's first byte */
	u64 position; /* in the buffer */
	bool wrapped; /* a flight recorder has older packets behind position */
	bool overrun; /* the unit is stopped by the overflow page's end, and by no stop range */
	u64 fills, overruns;
};

/* The packets that can be taken: size bytes from start, going round at the overflow page's end. */
struct pt_extent {
	u64 start, size;
	u64 stream_offset;
};

/*
 * These are the actions of enum ptv_flow_action. In a wrong state they do nothing and return
 * false. Configurations must have passed config_check().
 */
bool engine_allocate(struct pt_engine *engine, const struct topa_layout *layout,
		     const struct ptv_flow_config *config);
bool engine_start(struct pt_engine *engine);
bool engine_pause(struct pt_engine *engine);
bool engine_resume(struct pt_engine *engine);
bool engine_stop(struct pt_engine *engine);
bool engine_flush(struct pt_engine *engine);
bool engine_filter(struct pt_engine *engine, const struct ptv_flow_filter *filter);
bool engine_free(struct pt_engine *engine);

/* The unit cannot be used any more. */
void engine_fail(struct pt_engine *engine);

/* After each guest run: takes the progress from the unit. Returns the stream's length. */
u64 engine_sync(struct pt_engine *engine);

/* Before each guest run: leaves TRACING for a full buffer, a stop range or an error. */
enum ptv_flow_state engine_check(struct pt_engine *engine);

/* While TRACING: makes the stream go on with a PSB, and returns the offset of that. */
u64 engine_cut(struct pt_engine *engine);

/* The same, and the other unit goes on from there. It must be off, and take the configuration. */
u64 engine_switch(struct pt_engine *engine, struct pt_unit *unit);

/* Nothing while the unit writes. */
struct pt_extent engine_readable(const struct pt_engine *engine);

/* They were taken: rewinds the buffer, and ends the pause of a full one. */
void engine_drained(struct pt_engine *engine);

#endif
