/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbered interrupt lines (GSIs), which user space raises by an ioctl or through an eventfd. */
#ifndef VMM_ROUTING_H
#define VMM_ROUTING_H

#include <linux/kvm.h>
#include <linux/list.h>

#define ROUTING_LINES 1024
#define ROUTING_MAX_IRQFDS 1024

struct vm;

/* Changes need the VM's lock. */
struct routing {
	struct route_table __rcu *table;
	struct list_head irqfds;
	unsigned int irqfd_count;
};

void routing_init(struct routing *routing);

/* Before the vCPUs are freed, since an eventfd can raise its line until then. */
void routing_destroy(struct routing *routing);

/* KVM_SET_GSI_ROUTING and KVM_IRQFD, with the VM's lock held. */
int routing_set_table(struct vm *vm, const struct kvm_irq_routing *head,
		      const struct kvm_irq_routing __user *user);
int routing_change_irqfd(struct vm *vm, const struct kvm_irqfd *request);

/* From any context: sends the line's message, if it has one. */
void routing_raise(struct vm *vm, u32 line);

#endif
