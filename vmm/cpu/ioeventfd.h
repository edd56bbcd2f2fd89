/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes to a device that only signal an eventfd, so that the vCPU need not leave KVM_RUN. */
#ifndef VMM_CPU_IOEVENTFD_H
#define VMM_CPU_IOEVENTFD_H

#include <linux/kvm.h>
#include <linux/list.h>
#include <linux/spinlock.h>

#include "vmm/cpu/device_access.h"

#define MAX_IOEVENTFDS 1024

struct ioeventfds {
	rwlock_t lock;
	struct list_head all;
	unsigned int count;
};

void ioeventfds_init(struct ioeventfds *ioeventfds);
void ioeventfds_destroy(struct ioeventfds *ioeventfds);

/* KVM_IOEVENTFD */
int ioeventfds_change(struct ioeventfds *ioeventfds, const struct kvm_ioeventfd *request);

bool ioeventfds_search_and_signal(struct ioeventfds *ioeventfds, struct device_access write);

/* Returns whether an ioeventfd took the write. Interrupts may be off. */
static inline bool ioeventfds_signal(struct ioeventfds *ioeventfds,
				     const struct device_access *write)
{
	return READ_ONCE(ioeventfds->count) && ioeventfds_search_and_signal(ioeventfds, *write);
}

#endif
