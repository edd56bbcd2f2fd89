/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module host_interrupts causes. */
#ifndef HOST_INTERRUPTS_PLAN_H
#define HOST_INTERRUPTS_PLAN_H

#define HOST_NMIS 3
#define HOST_INTERRUPTS 5

/* KVM's posted-interrupt vector. Linux only counts it, and without KVM nothing sends it. */
#define HOST_VECTOR 0xf2

#endif
