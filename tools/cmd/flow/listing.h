/* SPDX-License-Identifier: GPL-2.0-only */
/* Steps as disassembly, under their functions and source lines. */
#ifndef TOOLS_CMD_FLOW_LISTING_H
#define TOOLS_CMD_FLOW_LISTING_H

#include "flow/step.h"
#include "names/places.h"

struct listing;

/* NULL after a message. free() it. */
struct listing *listing_new(const struct places *places, FILE *out);

void listing_add(struct listing *listing, const struct flow_step *step);

#endif
