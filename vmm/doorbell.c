// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/doorbell.h"

#include <linux/slab.h>

#include "compat.h"

#define KNOWN_FLAGS \
	(KVM_IOEVENTFD_FLAG_DATAMATCH | KVM_IOEVENTFD_FLAG_PIO | KVM_IOEVENTFD_FLAG_DEASSIGN)

/* A size of 0 stands for any. */
struct pattern {
	struct device_access write;
	bool any_value;
};

struct doorbell {
	struct list_head link;
	struct pattern pattern;
	struct eventfd_ctx *eventfd;
};

/* Whether some write would match both. */
static bool overlap(const struct pattern *a, const struct pattern *b)
{
	if (a->write.port != b->write.port || a->write.address != b->write.address)
		return false;
	if (!a->write.size || !b->write.size)
		return true;
	return a->write.size == b->write.size &&
	       (a->any_value || b->any_value || a->write.value == b->write.value);
}

/* No two doorbells overlap. */
static struct doorbell *find(const struct doorbells *doorbells, const struct pattern *pattern)
{
	struct doorbell *doorbell;

	list_for_each_entry(doorbell, &doorbells->all, link)
		if (overlap(&doorbell->pattern, pattern))
			return doorbell;
	return NULL;
}

bool doorbells_search_and_ring(struct doorbells *doorbells, struct device_access write)
{
	const struct pattern pattern = { .write = write };
	const struct doorbell *doorbell;

	read_lock(&doorbells->lock);
	doorbell = find(doorbells, &pattern);
	if (doorbell)
		compat_eventfd_signal(doorbell->eventfd);
	read_unlock(&doorbells->lock);
	return doorbell;
}

/* Takes over the reference to the eventfd if it succeeds. */
static int add(struct doorbells *doorbells, const struct pattern *pattern,
	       struct eventfd_ctx *eventfd)
{
	struct doorbell *doorbell = kmalloc(sizeof(*doorbell), GFP_KERNEL_ACCOUNT);
	int err = 0;

	if (!doorbell)
		return -ENOMEM;
	doorbell->pattern = *pattern;
	doorbell->eventfd = eventfd;

	write_lock(&doorbells->lock);
	if (find(doorbells, pattern)) {
		err = -EEXIST;
	} else if (doorbells->count == MAX_DOORBELLS) {
		err = -ENOSPC;
	} else {
		list_add(&doorbell->link, &doorbells->all);
		WRITE_ONCE(doorbells->count, doorbells->count + 1);
	}
	write_unlock(&doorbells->lock);
	if (err)
		kfree(doorbell);
	return err;
}

static void discard(struct doorbells *doorbells, struct doorbell *doorbell)
{
	list_del(&doorbell->link);
	WRITE_ONCE(doorbells->count, doorbells->count - 1);
	eventfd_ctx_put(doorbell->eventfd);
	kfree(doorbell);
}

static int withdraw(struct doorbells *doorbells, const struct pattern *pattern,
		    const struct eventfd_ctx *eventfd)
{
	struct doorbell *doorbell;
	bool found;

	write_lock(&doorbells->lock);
	doorbell = find(doorbells, pattern);
	found = doorbell && doorbell->eventfd == eventfd &&
		doorbell->pattern.write.size == pattern->write.size &&
		doorbell->pattern.any_value == pattern->any_value;
	if (found)
		discard(doorbells, doorbell);
	write_unlock(&doorbells->lock);
	return found ? 0 : -ENOENT;
}

int doorbells_change(struct doorbells *doorbells, const struct kvm_ioeventfd *request)
{
	const struct pattern pattern = {
		.write = { .address = request->addr,
			   .value = request->datamatch,
			   .size = request->len,
			   .port = request->flags & KVM_IOEVENTFD_FLAG_PIO },
		.any_value = !(request->flags & KVM_IOEVENTFD_FLAG_DATAMATCH),
	};
	bool adding = !(request->flags & KVM_IOEVENTFD_FLAG_DEASSIGN);
	struct eventfd_ctx *eventfd;
	int err;

	if ((request->flags & ~KNOWN_FLAGS) || request->len > sizeof(u64) ||
	    (request->len ? !is_power_of_2(request->len) : !pattern.any_value))
		return -EINVAL;
	eventfd = eventfd_ctx_fdget(request->fd);
	if (IS_ERR(eventfd))
		return PTR_ERR_OR_ZERO(eventfd);

	err = adding ? add(doorbells, &pattern, eventfd) : withdraw(doorbells, &pattern, eventfd);
	if (err || !adding)
		eventfd_ctx_put(eventfd);
	return err;
}

void doorbells_init(struct doorbells *doorbells)
{
	rwlock_init(&doorbells->lock);
	INIT_LIST_HEAD(&doorbells->all);
}

void doorbells_destroy(struct doorbells *doorbells)
{
	struct doorbell *doorbell, *next;

	list_for_each_entry_safe(doorbell, next, &doorbells->all, link)
		discard(doorbells, doorbell);
}
