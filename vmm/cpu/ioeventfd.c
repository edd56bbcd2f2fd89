// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/cpu/ioeventfd.h"

#include <linux/slab.h>

#include "compat.h"

#define KNOWN_FLAGS \
	(KVM_IOEVENTFD_FLAG_DATAMATCH | KVM_IOEVENTFD_FLAG_PIO | KVM_IOEVENTFD_FLAG_DEASSIGN)

/* A size of 0 stands for any. */
struct pattern {
	struct device_access write;
	bool any_value;
};

struct ioeventfd {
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

/* No two ioeventfds overlap. */
static struct ioeventfd *find(const struct ioeventfds *ioeventfds, const struct pattern *pattern)
{
	struct ioeventfd *ioeventfd;

	list_for_each_entry(ioeventfd, &ioeventfds->all, link)
		if (overlap(&ioeventfd->pattern, pattern))
			return ioeventfd;
	return NULL;
}

bool ioeventfds_search_and_signal(struct ioeventfds *ioeventfds, struct device_access write)
{
	const struct pattern pattern = { .write = write };
	const struct ioeventfd *ioeventfd;

	read_lock(&ioeventfds->lock);
	ioeventfd = find(ioeventfds, &pattern);
	if (ioeventfd)
		compat_eventfd_signal(ioeventfd->eventfd);
	read_unlock(&ioeventfds->lock);
	return ioeventfd;
}

/* Takes over the reference to the eventfd if it succeeds. */
static int add(struct ioeventfds *ioeventfds, const struct pattern *pattern,
	       struct eventfd_ctx *eventfd)
{
	struct ioeventfd *ioeventfd = kmalloc(sizeof(*ioeventfd), GFP_KERNEL_ACCOUNT);
	int err = 0;

	if (!ioeventfd)
		return -ENOMEM;
	ioeventfd->pattern = *pattern;
	ioeventfd->eventfd = eventfd;

	write_lock(&ioeventfds->lock);
	if (find(ioeventfds, pattern)) {
		err = -EEXIST;
	} else if (ioeventfds->count == MAX_IOEVENTFDS) {
		err = -ENOSPC;
	} else {
		list_add(&ioeventfd->link, &ioeventfds->all);
		WRITE_ONCE(ioeventfds->count, ioeventfds->count + 1);
	}
	write_unlock(&ioeventfds->lock);
	if (err)
		kfree(ioeventfd);
	return err;
}

static void discard(struct ioeventfds *ioeventfds, struct ioeventfd *ioeventfd)
{
	list_del(&ioeventfd->link);
	WRITE_ONCE(ioeventfds->count, ioeventfds->count - 1);
	eventfd_ctx_put(ioeventfd->eventfd);
	kfree(ioeventfd);
}

static int withdraw(struct ioeventfds *ioeventfds, const struct pattern *pattern,
		    const struct eventfd_ctx *eventfd)
{
	struct ioeventfd *ioeventfd;
	bool found;

	write_lock(&ioeventfds->lock);
	ioeventfd = find(ioeventfds, pattern);
	found = ioeventfd && ioeventfd->eventfd == eventfd &&
		ioeventfd->pattern.write.size == pattern->write.size &&
		ioeventfd->pattern.any_value == pattern->any_value;
	if (found)
		discard(ioeventfds, ioeventfd);
	write_unlock(&ioeventfds->lock);
	return found ? 0 : -ENOENT;
}

int ioeventfds_change(struct ioeventfds *ioeventfds, const struct kvm_ioeventfd *request)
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

	err = adding ? add(ioeventfds, &pattern, eventfd) : withdraw(ioeventfds, &pattern, eventfd);
	if (err || !adding)
		eventfd_ctx_put(eventfd);
	return err;
}

void ioeventfds_init(struct ioeventfds *ioeventfds)
{
	rwlock_init(&ioeventfds->lock);
	INIT_LIST_HEAD(&ioeventfds->all);
}

void ioeventfds_destroy(struct ioeventfds *ioeventfds)
{
	struct ioeventfd *ioeventfd, *next;

	list_for_each_entry_safe(ioeventfd, next, &ioeventfds->all, link)
		discard(ioeventfds, ioeventfd);
}
