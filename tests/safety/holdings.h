/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module holds of the kernel's memory. leak_counter.ko must be loaded. */
#ifndef SAFETY_HOLDINGS_H
#define SAFETY_HOLDINGS_H

struct holdings {
	long pages, objects, mappings; /* from the page allocator, kmalloc() and vmalloc() */
	long pins, locked_kib, module_users;
};

struct holdings holdings_now(void);

/* Allows for frees that wait for RCU or a worker, and for no difference after that. */
void assert_holdings(const struct holdings *expected);

#endif
