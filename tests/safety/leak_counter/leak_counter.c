// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts what other modules have allocated since this one was loaded, and not freed: pages that
 * were allocated anywhere below their code, and objects that they took from kmalloc() themselves.
 */
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/stacktrace.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>
#include <asm/pgalloc.h>

#define LAB_MEMORY (512UL << 20) /* no less than the lab has */
#define PAGES (LAB_MEMORY / PAGE_SIZE)
#define OBJECT_ALIGNMENT 8
#define MAX_FRAMES 12

static DECLARE_BITMAP(pages, PAGES);
static unsigned long *objects;
static atomic_t object_count;
static const struct module *fuse; /* has the lab's files, unless it is built in */

static bool in_other_module(unsigned long address)
{
	return address >= MODULES_VADDR && !within_module(address, THIS_MODULE) &&
	       !(fuse && within_module(address, fuse));
}

static bool called_by_other_module(void)
{
	unsigned long frames[MAX_FRAMES];
	unsigned int count = stack_trace_save(frames, MAX_FRAMES, 0);

	while (count--)
		if (in_other_module(frames[count]))
			return true;
	return false;
}

/* Movable pages are user memory. The page tables of the vmalloc area outlive their mappings. */
static void page_allocated(void *unused, struct page *page, unsigned int order, gfp_t flags)
{
	if (page && in_task() && !(flags & __GFP_MOVABLE) &&
	    (flags & ~__GFP_COMP) != GFP_PGTABLE_KERNEL && called_by_other_module())
		set_bit(page_to_pfn(page), pages);
}

static void page_freed(void *unused, struct page *page)
{
	clear_bit(page_to_pfn(page), pages);
}

static void object_allocated(void *unused, unsigned long caller, const void *object)
{
	if (!ZERO_OR_NULL_PTR(object) && in_other_module(caller) &&
	    !test_and_set_bit(__pa(object) / OBJECT_ALIGNMENT, objects))
		atomic_inc(&object_count);
}

static void object_freed(void *unused, unsigned long caller, const void *object)
{
	if (!ZERO_OR_NULL_PTR(object) &&
	    test_and_clear_bit(__pa(object) / OBJECT_ALIGNMENT, objects))
		atomic_dec(&object_count);
}

/* kfree_rcu() passes no tracepoint. This sees the objects that start with their rcu_head. */
static int object_retired(struct kprobe *probe, struct pt_regs *regs)
{
	const void *head = (const void *)regs_get_kernel_argument(regs, 0);

	if (virt_addr_valid(head))
		object_freed(NULL, 0, head);
	return 0;
}

static struct kprobe rcu_probe = { .symbol_name = "kvfree_call_rcu",
				   .pre_handler = object_retired };

static void attach(struct tracepoint *tracepoint, void *unused)
{
	static const struct {
		const char *name;
		void *probe;
	} probes[] = {
		{ "mm_page_alloc", page_allocated },
		{ "mm_page_free", page_freed },
		{ "kmalloc", object_allocated },
		{ "kfree", object_freed },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(tracepoint->name, probes[i].name))
			WARN_ON(tracepoint_probe_register(tracepoint, probes[i].probe, NULL));
}

/*
 * Slabs and page tables are shared with other users, and outlive the call that made them. So does
 * user memory that a pin has faulted in, which is not movable.
 */
static bool is_a_modules_own(struct page *page)
{
	return !PageSlab(page) && !PageTable(page) && !PageAnon(page);
}

static int show_counts(char *text, const struct kernel_param *parameter)
{
	unsigned int count = 0;
	unsigned long frame;

	for_each_set_bit(frame, pages, PAGES)
		count += is_a_modules_own(pfn_to_page(frame));
	return sprintf(text, "pages %u\nobjects %d\n", count, atomic_read(&object_count));
}

static const struct kernel_param_ops count_operations = { .get = show_counts };
module_param_cb(held, &count_operations, NULL, 0400);

/*
 * It stays until the lab ends. Not __init: ptvisor could take that address, and /proc/vmallocinfo
 * would then name it as the owner of what is allocated here.
 */
static int leak_counter_init(void)
{
	const struct module *other;

	list_for_each_entry(other, &THIS_MODULE->list, list)
		if ((unsigned long)other >= MODULES_VADDR && !strcmp(other->name, "fuse"))
			fuse = other;
	if (totalram_pages() > PAGES)
		return -E2BIG;
	objects = vzalloc(LAB_MEMORY / OBJECT_ALIGNMENT / BITS_PER_BYTE);
	if (!objects)
		return -ENOMEM;
	for_each_kernel_tracepoint(attach, NULL);
	WARN_ON(register_kprobe(&rcu_probe));
	return 0;
}

module_init(leak_counter_init);
MODULE_DESCRIPTION("Counts the memory that other modules hold, for ptvisor's tests");
MODULE_LICENSE("GPL");
