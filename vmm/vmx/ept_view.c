// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/ept_view.h"

#include <linux/smp.h>

#include "vmm/vmx/ept.h"

int ept_view_init(struct ept_view *view, struct list_head *views)
{
	view->root = ept_create();
	if (!view->root)
		return -ENOMEM;
	view->cpu = -1;
	list_add(&view->link, views);
	return 0;
}

void ept_view_destroy(struct ept_view *view)
{
	if (view->root)
		list_del(&view->link);
	ept_free(view->root);
	view->root = NULL;
}

/* Returns whether that took a right away. */
static bool change(struct ept_view *view, u64 *leaf, u64 entry)
{
	bool reduced = *leaf & ~entry & VMX_EPT_RWX_MASK;

	WRITE_ONCE(*leaf, entry & VMX_EPT_RWX_MASK ? entry : 0);
	if (reduced)
		WRITE_ONCE(view->stale, true);
	return reduced;
}

int ept_view_set(struct ept_view *view, u64 *vm_root, u64 address, u64 rights)
{
	u64 entry = ept_read(vm_root, address);
	u64 *leaf;

	if (!entry)
		return 0;
	leaf = ept_make(view->root, address);
	if (!leaf)
		return -ENOMEM;
	change(view, leaf, entry & (rights | ~VMX_EPT_RWX_MASK));
	return 0;
}

u64 ept_view_rights(const struct ept_view *view, u64 address)
{
	return ept_read(view->root, address) & VMX_EPT_RWX_MASK;
}

static bool revoke(struct ept_view *view, u64 address, u64 rights)
{
	u64 *leaf = ept_find(view->root, address);

	return leaf && change(view, leaf, *leaf & ~rights);
}

void ept_view_revoke(struct ept_view *view, u64 address, u64 rights)
{
	revoke(view, address, rights);
}

void ept_view_revoke_all(struct ept_view *view, u64 rights)
{
	u64 *leaf;

	for (u64 address = 0; (leaf = ept_next(view->root, &address, BIT_ULL(EPT_ADDRESS_BITS)));
	     address += PAGE_SIZE)
		change(view, leaf, *leaf & ~rights);
}

void ept_views_revoke(struct list_head *views, const struct ept_view *except, u64 address,
		      u64 rights)
{
	struct ept_view *view;
	bool reduced = false;

	list_for_each_entry(view, views, link)
		if (view != except && view->guards_code)
			reduced |= revoke(view, address, rights);
	/* Any vCPU that is in its guest exits, and sees stale before it enters again. */
	if (reduced)
		kick_all_cpus_sync();
}

void ept_view_flush(struct ept_view *view)
{
	if (!READ_ONCE(view->stale) && view->cpu == smp_processor_id())
		return;
	smp_store_mb(view->stale, false);
	view->cpu = smp_processor_id();
	invept(ept_pointer(view->root));
}
