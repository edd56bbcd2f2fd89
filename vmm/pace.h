/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a stepped guest from starving. Its timers run in real time while its handlers take hundreds
 * of times longer, so a timer may be due again before its handler has returned. An interrupt is
 * therefore held back until the guest has run as many instructions behind its handler as in it.
 */
#ifndef VMM_PACE_H
#define VMM_PACE_H

#include <linux/bitmap.h>

#include "vmm/apic.h"

/* A handler that takes longer has left without an IRET. */
#define PACE_MAX_DEBT 50000U

struct pace {
	DECLARE_BITMAP(served, APIC_VECTORS); /* since the debt was last paid */
	u32 debt; /* in instructions */
	bool in_handler, holding;
};

/* Returns whether an interrupt was being held, which can now be delivered. */
static inline bool pace_reset(struct pace *pace)
{
	bool held = pace->holding;

	if (pace->debt)
		memset(pace, 0, sizeof(*pace));
	return held;
}

static inline bool pace_holds(struct pace *pace, u8 vector)
{
	pace->holding = test_bit(vector, pace->served);
	return pace->holding;
}

static inline void pace_injected(struct pace *pace, u8 vector)
{
	__set_bit(vector, pace->served);
	pace->in_handler = true;
	pace->debt++;
}

/* So many instructions ran, and the last may be an IRET. Returns as pace_reset() does. */
static inline bool pace_advance(struct pace *pace, unsigned int count, bool returned)
{
	if (!pace->in_handler && count >= pace->debt)
		return pace_reset(pace);
	pace->debt += pace->in_handler ? count : -count;
	pace->in_handler &= !returned && pace->debt < PACE_MAX_DEBT;
	return false;
}

#endif
