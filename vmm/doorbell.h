/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes to a device that only signal an eventfd, so that the vCPU need not leave KVM_RUN. */
#ifndef VMM_DOORBELL_H
#define VMM_DOORBELL_H

#include <linux/kvm.h>
#include <linux/list.h>
#include <linux/spinlock.h>

#include "vmm/io.h"

#define MAX_DOORBELLS 1024

struct doorbells {
	rwlock_t lock;
	struct list_head all;
	unsigned int count;
};

void doorbells_init(struct doorbells *doorbells);
void doorbells_destroy(struct doorbells *doorbells);

/* KVM_IOEVENTFD */
int doorbells_change(struct doorbells *doorbells, const struct kvm_ioeventfd *request);

bool doorbells_search_and_ring(struct doorbells *doorbells, struct device_access write);

/* Returns whether a doorbell took the write. Interrupts may be off. */
static inline bool doorbells_ring(struct doorbells *doorbells, const struct device_access *write)
{
	return READ_ONCE(doorbells->count) && doorbells_search_and_ring(doorbells, *write);
}

#endif
