/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest loop: entries in a row with interrupts off, between which no host state is switched. */
#ifndef VMM_CPU_GUEST_LOOP_H
#define VMM_CPU_GUEST_LOOP_H

#include "vmm/cpu/vcpu.h"

/* Runs the guest up to an exit that is not a quick one, and handles that, as exit_handle() does. */
int guest_loop_run(struct vcpu *vcpu);

#endif
