/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM_GET_VCPU_EVENTS and KVM_SET_VCPU_EVENTS: what is on its way into the guest. */
#ifndef VMM_KVM_VCPU_EVENTS_H
#define VMM_KVM_VCPU_EVENTS_H

#include <linux/kvm.h>

struct vcpu;

/* state starts zeroed. */
void vcpu_events_get(const struct vcpu *vcpu, struct kvm_vcpu_events *state);
int vcpu_events_set(struct vcpu *vcpu, const struct kvm_vcpu_events *state);

#endif
