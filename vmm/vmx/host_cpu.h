/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's CPU, as the rules for a guest's CPUID want it. */
#ifndef VMM_VMX_HOST_CPU_H
#define VMM_VMX_HOST_CPU_H

#include "vmm/x86/cpuid.h"

extern struct host_cpu host_cpu;

/* After vmx_configure(). */
void host_cpu_init(void);

#endif
