/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes to a device that only signal an eventfd, so that the vCPU need not leave KVM_RUN. */
#ifndef VMM_DOORBELL_H
#define VMM_DOORBELL_H

#include <linux/kvm.h>
#include <linux/list.h>
#include <linux/rwsem.h>

#include "vmm/io.h"

#define MAX_DOORBELLS 1024

struct doorbells {
	struct rw_semaphore lock;
	struct list_head all;
	unsigned int count;
};

void doorbells_init(struct doorbells *doorbells);
void doorbells_destroy(struct doorbells *doorbells);

/* KVM_IOEVENTFD */
int doorbells_change(struct doorbells *doorbells, const struct kvm_ioeventfd *request);

/* Returns whether a doorbell took the write. */
bool doorbells_ring(struct doorbells *doorbells, const struct device_access *write);

#endif
