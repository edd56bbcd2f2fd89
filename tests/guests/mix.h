/* SPDX-License-Identifier: GPL-2.0-only */
/* How often the guest "mix" causes each kind of exit. No two counts are equal. */
#ifndef GUESTS_MIX_H
#define GUESTS_MIX_H

#define MIX_SCRATCH_READS 40
#define MIX_POST_CODES 30
#define MIX_FEATURE_QUERIES 20
#define MIX_SUBLEAF_QUERIES 5
#define MIX_MSR_WRITES 12
#define MIX_MSR_READS 6
#define MIX_VERSION_READS 7
#define MIX_TIMER_READS 9
#define MIX_BAD_OPCODES 4
#define MIX_SLEEPS 3

#define MIX_SLEEP_MS 5

#endif
