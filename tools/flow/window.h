/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a flow that a view shows, and what that part has held so far. */
#ifndef TOOLS_FLOW_WINDOW_H
#define TOOLS_FLOW_WINDOW_H

#include "common/progress.h"
#include "flow/decoder.h"

struct flow_window {
	struct flow_decoder *decoder;
	struct flow_stretch first; /* the rest of the stretch in which the window begins */
	unsigned int steps;
	uint64_t instructions;
	uint64_t last_address;
	int64_t gaps;
};

/*
 * On the last so many instructions, or with 0 on all. Until it is closed, it shows the progress of
 * the decoding. -1 after a message; it can be closed even then.
 */
int flow_window_open(struct flow_window *window, const struct flow_source *source, uint64_t last,
		     enum progress_output output);
void flow_window_close(struct flow_window *window);

/* As flow_decoder_next_stretch(). */
int flow_window_next(struct flow_window *window, struct flow_step *step);

#endif
