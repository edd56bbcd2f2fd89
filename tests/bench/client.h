/* SPDX-License-Identifier: GPL-2.0-only */
/* A KVM client for the guests of guests/bench.h. Whatever goes wrong ends the program. */
#ifndef BENCH_CLIENT_H
#define BENCH_CLIENT_H

#include <stdbool.h>

#include "system/vm.h"

#define KVM_DEVICE "/dev/kvm"

/* Comes first. It refuses to work outside the lab. */
void client_init(void);

/* Adds a vCPU with every CPUID leaf, and runs the guest up to its first access to BENCH_PORT. */
struct vcpu *client_start(struct vm *vm, const char *guest);

void client_run_to_mark(struct vcpu *vcpu);
bool client_is_at_mark(const struct vcpu *vcpu);

/* Runs the guest until it exits for another reason, and gives the number of exits before that. */
unsigned long client_run_past(const struct vcpu *vcpu, uint32_t reason);

#endif
