/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The engine: one vCPU's trace as a state machine over a PT unit and a ToPA buffer. The caller
 * serializes all calls. Those that return bool do nothing and return false in a wrong state.
 */
#ifndef PT_ENGINE_H
#define PT_ENGINE_H

#include "pt/unit.h"
#include "ptvisor/control.h"

/* The main buffer is region_count regions of 4 KiB << region_order, each aligned to its size. */
struct topa_layout {
	u64 *table; /* a page */
	u64 table_address;
	const u64 *regions; /* physical addresses; that of the overflow page comes last */
	u32 region_count;
	u32 region_order;
};

/* All zero is PTV_FLOW_DISABLED. */
struct pt_engine {
	enum ptv_flow_state state;
	struct pt_unit *unit;
	u64 table_address;
	u64 region_bytes;
	u64 ctl; /* without TraceEn */
	u64 drained; /* the stream's bytes before those in the buffer */
	u64 fills;
};

/* DISABLED to READY. Writes the table: the main buffer with INT, the overflow page, END. */
bool engine_attach(struct pt_engine *engine, struct pt_unit *unit,
		   const struct topa_layout *layout);

/* READY to TRACING, or to ERROR if the unit refuses. */
bool engine_start(struct pt_engine *engine);

/* Between guest runs: TRACING to PAUSED after a PMI, or to ERROR. Returns the state. */
enum ptv_flow_state engine_check(struct pt_engine *engine);

/* TRACING or PAUSED to STOPPED. */
bool engine_stop(struct pt_engine *engine);

/* While TRACING: makes the stream go on with a PSB, and returns the offset of that. */
u64 engine_cut(struct pt_engine *engine);

/* How many bytes can be taken from the start of the buffer. None while the unit writes. */
u64 engine_drainable(struct pt_engine *engine);

/* They were taken: rewinds the buffer, and moves PAUSED to TRACING. */
void engine_drained(struct pt_engine *engine);

#endif
