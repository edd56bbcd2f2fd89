/* SPDX-License-Identifier: GPL-2.0-only */
/* MOV to and from a debug register. */
#ifndef VMM_CPU_DR_H
#define VMM_CPU_DR_H

#include "vmm/cpu/vcpu.h"

int dr_exit(struct vcpu *vcpu);

#endif
