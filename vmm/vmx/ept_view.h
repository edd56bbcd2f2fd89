/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A view is one vCPU's own EPT tables over the VM's pinned pages, with fewer rights, so that the
 * tracer hears of the first execution of a page. It pins nothing itself. All but ept_view_flush() need
 * the memory's lock held for reading, and its fill_lock.
 */
#ifndef VMM_VMX_EPT_VIEW_H
#define VMM_VMX_EPT_VIEW_H

#include <linux/list.h>

struct ept_view {
	u64 *root;
	struct list_head link;
	bool guards_code; /* nobody may write what it can execute */
	bool stale; /* rights were taken away since the last flush */
	int cpu; /* of the last flush */
};

int ept_view_init(struct ept_view *view, struct list_head *views);
void ept_view_destroy(struct ept_view *view);

/* Gives the view these rights to a resident page, as far as the VM has them. -ENOMEM. */
int ept_view_set(struct ept_view *view, u64 *vm_root, u64 address, u64 rights);

u64 ept_view_rights(const struct ept_view *view, u64 address);
void ept_view_revoke(struct ept_view *view, u64 address, u64 rights);
void ept_view_revoke_all(struct ept_view *view, u64 rights);

/* In every view that guards code, but for one. When this returns, no CPU has the rights. */
void ept_views_revoke(struct list_head *views, const struct ept_view *except, u64 address,
		      u64 rights);

/* In a section, before an entry that uses the view. */
void ept_view_flush(struct ept_view *view);

#endif
