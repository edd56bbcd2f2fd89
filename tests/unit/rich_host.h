/* SPDX-License-Identifier: GPL-2.0-only */
/* A host CPU that has every feature, and the CPUID that a guest gets of it. */
#ifndef TESTS_UNIT_RICH_HOST_H
#define TESTS_UNIT_RICH_HOST_H

#include "vmm/x86/cpuid.h"

#define RICH_PHYS_BITS 46

extern const struct host_cpu rich_host;

/* All that is offered on this host. The entries last until the next call. */
struct guest_cpuid offered_cpuid(const struct host_cpu *host);

#endif
