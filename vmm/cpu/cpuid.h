/* SPDX-License-Identifier: GPL-2.0-only */
/* The instruction CPUID. It may be handled with interrupts off. */
#ifndef VMM_CPU_CPUID_H
#define VMM_CPU_CPUID_H

#include "vmm/cpu/vcpu.h"

int cpuid_exit(struct vcpu *vcpu);

#endif
