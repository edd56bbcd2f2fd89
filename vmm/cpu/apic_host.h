/* SPDX-License-Identifier: GPL-2.0-only */
/* Joins the APIC's model to its vCPU, and to the host's clocks and timers. */
#ifndef VMM_CPU_APIC_HOST_H
#define VMM_CPU_APIC_HOST_H

#include "vmm/cpu/vcpu.h"

/* Powers the APIC on too. */
void apic_host_attach(struct vcpu *vcpu, struct apic_bus *bus, u32 id);

#endif
