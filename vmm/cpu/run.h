/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM_RUN: what a vCPU does between guest loops, until user space is needed. */
#ifndef VMM_CPU_RUN_H
#define VMM_CPU_RUN_H

#include "vmm/cpu/vcpu.h"

int vcpu_run(struct vcpu *vcpu);

#endif
