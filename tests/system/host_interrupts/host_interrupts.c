// SPDX-License-Identifier: GPL-2.0-only
/*
 * For the lab's kernel only. Loading it waits for a thread named vcpu0, and interrupts that
 * thread's guest a known number of times: from the PIT, through the I/O APIC, behind the back of
 * the kernel, which uses neither once it has booted.
 */
#include <linux/hrtimer.h>
#include <linux/i8253.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/sched/signal.h>

#include <asm/apicdef.h>
#include <asm/hpet.h>
#include <asm/irq_vectors.h>
#include <asm/nmi.h>

#include "plan.h"

#define HPET_BASE 0xfed00000
#define IOAPIC_WINDOW 0x10
#define IOAPIC_PIT_ENTRY 0x14 /* pin 2 */
#define PIT_ONE_SHOT 0x30
#define SHOT_DELAY (PIT_TICK_RATE / HZ / 2) /* as far from the host's own ticks as can be */
#define GUEST_START_TICKS 8
#define SEARCH_TICKS (10 * HZ)

static_assert(HOST_VECTOR == POSTED_INTR_VECTOR);

static atomic_t nmis;

static int count_nmi(unsigned int type, struct pt_regs *regs)
{
	atomic_inc(&nmis);
	return NMI_HANDLED;
}

/* An ordinary timer may need ksoftirqd, which gets no CPU beside the real-time vCPU. */
static void sleep_ticks(unsigned int ticks)
{
	ktime_t end = (ktime_get() / TICK_NSEC + ticks) * TICK_NSEC;

	set_current_state(TASK_UNINTERRUPTIBLE);
	schedule_hrtimeout(&end, HRTIMER_MODE_ABS);
}

static struct task_struct *find_vcpu(void)
{
	struct task_struct *process, *thread, *found = NULL;

	rcu_read_lock();
	for_each_process_thread(process, thread) if (!found && !strcmp(thread->comm, "vcpu0"))
		found = get_task_struct(thread);
	rcu_read_unlock();
	return found;
}

/* Nothing else may get the CPU from the guest, except this task at a tick. */
static int wait_for_guest(void)
{
	sched_set_fifo(current);
	for (int tick = 0; tick < SEARCH_TICKS; tick++) {
		struct task_struct *vcpu = find_vcpu();

		if (vcpu) {
			sched_set_fifo_low(vcpu);
			put_task_struct(vcpu);
			sleep_ticks(GUEST_START_TICKS);
			return 0;
		}
		sleep_ticks(1);
	}
	return -ESRCH;
}

static void route_pit(void __iomem *ioapic, u32 entry)
{
	writel(IOAPIC_PIT_ENTRY + 1, ioapic);
	writel(0, ioapic + IOAPIC_WINDOW);
	writel(IOAPIC_PIT_ENTRY, ioapic);
	writel(entry, ioapic + IOAPIC_WINDOW);
}

/* Called just after a tick, and returns just after one. */
static void shoot(void __iomem *ioapic, u32 entry, int count)
{
	for (int shot = 0; shot < count; shot++) {
		outb(PIT_ONE_SHOT, PIT_MODE);
		outb(SHOT_DELAY & 0xff, PIT_CH0);
		outb(SHOT_DELAY >> 8, PIT_CH0);
		route_pit(ioapic, entry);
		sleep_ticks(1);
		route_pit(ioapic, APIC_LVT_MASKED);
	}
}

static int interrupt_guest(void __iomem *ioapic)
{
	int error = wait_for_guest();

	if (error)
		return error;
	error = register_nmi_handler(NMI_LOCAL, count_nmi, 0, KBUILD_MODNAME);
	if (error)
		return error;
	shoot(ioapic, APIC_DM_NMI, HOST_NMIS);
	shoot(ioapic, APIC_DM_FIXED | HOST_VECTOR, HOST_INTERRUPTS);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return atomic_read(&nmis) == HOST_NMIS ? 0 : -EIO;
}

/* At boot, Linux gave the PIT's line to the HPET. */
static int reconnect_pit(void)
{
	void __iomem *hpet = ioremap(HPET_BASE, HPET_MMAP_SIZE);

	if (!hpet)
		return -ENOMEM;
	writel(readl(hpet + HPET_CFG) & ~HPET_CFG_LEGACY, hpet + HPET_CFG);
	iounmap(hpet);
	return 0;
}

static int __init host_interrupts_init(void)
{
	void __iomem *ioapic = ioremap(IO_APIC_DEFAULT_PHYS_BASE, PAGE_SIZE);
	int error;

	if (!ioapic)
		return -ENOMEM;
	error = reconnect_pit() ?: interrupt_guest(ioapic);
	iounmap(ioapic);
	return error;
}
module_init(host_interrupts_init);

MODULE_DESCRIPTION("Host interrupts and NMIs for ptvisor's tests");
MODULE_LICENSE("GPL");
