// SPDX-License-Identifier: GPL-2.0-only
/*
 * Debian's kernels have no fault injection. Probes on the allocators themselves reach the module
 * as it is shipped, and also the allocations that the kernel makes on its behalf.
 */
#include <linux/fs.h>
#include <linux/kprobes.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "alloc_failer.h"

#define NO_FLAGS (-1)

struct allocator {
	struct kprobe probe;
	int flags_argument;
};

#define ALLOCATOR(name, argument)                                         \
	{                                                                 \
		.probe.symbol_name = (name), .flags_argument = (argument) \
	}

/* A kernel has only some of these. */
static struct allocator allocators[] = {
	ALLOCATOR("__alloc_pages", 0),
	ALLOCATOR("__alloc_percpu", NO_FLAGS),
	ALLOCATOR("__kmem_cache_alloc_node", 1),
	ALLOCATOR("kmem_cache_alloc", 1),

	ALLOCATOR("__alloc_pages_noprof", 0),
	ALLOCATOR("pcpu_alloc_noprof", 3),
	ALLOCATOR("__kmalloc_cache_noprof", 1),
	ALLOCATOR("__kmalloc_cache_node_noprof", 1),
	ALLOCATOR("__alloc_frozen_pages_noprof", 0),
	ALLOCATOR("__kvmalloc_node_noprof", 2),
	ALLOCATOR("__kmalloc_noprof", 1),
	ALLOCATOR("kmem_cache_alloc_noprof", 1),
};

static const struct task_struct *victim;
static unsigned long countdown;
static bool counting;

static noinline void *return_null(void)
{
	return NULL;
}

static int maybe_fail(struct kprobe *probe, struct pt_regs *regs)
{
	int argument = container_of(probe, struct allocator, probe)->flags_argument;

	/* A probe may count as an NMI, but an interrupted caller has interrupts off. */
	if (current != victim || !counting || !countdown || !(regs->flags & X86_EFLAGS_IF) ||
	    in_serving_softirq())
		return 0;
	if (argument != NO_FLAGS &&
	    (regs_get_kernel_argument(regs, argument) & (__force unsigned long)__GFP_NOFAIL))
		return 0;
	if (--countdown)
		return 0;
	instruction_pointer_set(regs, (unsigned long)return_null);
	return 1;
}

/* An optimised probe, which has no second handler, cannot change the instruction pointer. */
static void after(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static int module_starts(struct kprobe *probe, struct pt_regs *regs)
{
	counting |= current == victim;
	return 0;
}

static struct kprobe init_probe = { .symbol_name = "do_one_initcall",
				    .pre_handler = module_starts };

static long failer_ioctl(struct file *file, unsigned int command, unsigned long count)
{
	long left = (long)countdown;

	victim = current;
	countdown = count;
	counting = command == FAILER_COUNT_FROM_NOW;
	return left;
}

static const struct file_operations operations = { .unlocked_ioctl = failer_ioctl };
static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = FAILER_NAME,
	.fops = &operations,
};

/* It stays until the lab ends. */
static int __init alloc_failer_init(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(allocators); i++) {
		int err;

		allocators[i].probe.pre_handler = maybe_fail;
		allocators[i].probe.post_handler = after;
		err = register_kprobe(&allocators[i].probe);
		WARN(err && err != -ENOENT, "%s: %d\n", allocators[i].probe.symbol_name, err);
	}
	WARN_ON(register_kprobe(&init_probe));
	WARN_ON(misc_register(&device));
	return 0;
}

module_init(alloc_failer_init);
MODULE_DESCRIPTION("Makes a chosen allocation fail, for ptvisor's tests");
MODULE_LICENSE("GPL");
