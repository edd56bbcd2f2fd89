/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest loop: the entries of one section, and the exits that can be handled between them. */
#ifndef VMM_CPU_GUEST_LOOP_H
#define VMM_CPU_GUEST_LOOP_H

#include "vmm/cpu/vcpu.h"

/* Runs the guest up to an exit that needs more, and handles that, as exit_handle() does. */
int guest_loop_run(struct vcpu *vcpu);

#endif
