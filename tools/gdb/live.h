/* SPDX-License-Identifier: GPL-2.0-only */
/* ptvisor run --gdb: a running guest as the target. When one vCPU stops, all do. */
#ifndef TOOLS_GDB_LIVE_H
#define TOOLS_GDB_LIVE_H

#include "runner/machine.h"
#include "runner/options.h"

/*
 * Returns the debugger for machine_run(), or NULL after a message. It waits for gdb before the
 * guest's first instruction. The recorder may be NULL. The arguments must outlive it.
 */
struct machine_debugger *gdb_live_new(const struct run_options *options,
				      const struct guest_memory *memory, struct recorder *recorder);

/* Tells gdb the exit status, if it still waits for the guest, and frees. */
void gdb_live_finish(struct machine_debugger *debugger, int status);

#endif
