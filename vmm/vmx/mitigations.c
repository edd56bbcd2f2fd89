// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/mitigations.h"

#include <linux/cpu.h>
#include <linux/sched.h>

#include "compat.h"

struct mitigations mitigations __read_mostly;

static DEFINE_PER_CPU(const struct predictor_guard *, last_guard);

static u32 flag_if(unsigned int feature, u32 flag)
{
	return boot_cpu_has(feature) ? flag : 0;
}

static bool needs_l1d_flush(void)
{
	if (!boot_cpu_has_bug(X86_BUG_L1TF) || !boot_cpu_has(X86_FEATURE_FLUSH_L1D))
		return false;
	/* A hypervisor below says so if it flushes by itself. */
	return !boot_cpu_has(X86_FEATURE_ARCH_CAPABILITIES) ||
	       !(__rdmsr(MSR_IA32_ARCH_CAPABILITIES) & ARCH_CAP_SKIP_VMENTRY_L1DFLUSH);
}

void mitigations_init(void)
{
	preempt_notifier_inc();
	if (cpu_mitigations_off())
		return;
	mitigations = (struct mitigations){
		.entry_flags = flag_if(X86_FEATURE_CLEAR_CPU_BUF, ENTRY_CLEARS_BUFFERS) |
			       flag_if(X86_FEATURE_KERNEL_IBRS, ENTRY_DROPS_IBRS) |
			       flag_if(X86_FEATURE_RSB_VMEXIT, EXIT_FILLS_RSB) |
			       flag_if(X86_FEATURE_RSB_VMEXIT_LITE, EXIT_FILLS_ONE_RETURN) |
			       flag_if(X86_FEATURE_CLEAR_BHB_VMEXIT, EXIT_CLEARS_BHB),
		.flush_l1d = needs_l1d_flush(),
		.between_guests = boot_cpu_has(X86_FEATURE_USE_IBPB),
	};
	mitigations.per_section = mitigations.flush_l1d || boot_cpu_has(X86_FEATURE_IBPB);
}

void mitigations_exit(void)
{
	preempt_notifier_dec();
}

static noinline void flush_l1d(void)
{
	native_wrmsrq(MSR_IA32_FLUSH_CMD, L1D_FLUSH);
}

static noinline void flush_predictions(void)
{
	native_wrmsrq(MSR_IA32_PRED_CMD, PRED_CMD_IBPB);
}

static void pay(struct predictor_guard *guard)
{
	if (guard->owed)
		flush_predictions();
	guard->owed = false;
}

static void scheduled_in(struct preempt_notifier *notifier, int cpu)
{
}

/* KVM uses a barrier only between two guests of its own. */
static void scheduled_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	pay(container_of(notifier, struct predictor_guard, notifier));
}

void mitigations_begin_run(struct predictor_guard *guard)
{
	static struct preempt_ops ops = { .sched_in = scheduled_in, .sched_out = scheduled_out };

	preempt_notifier_init(&guard->notifier, &ops);
	preempt_disable();
	preempt_notifier_register(&guard->notifier);
	preempt_enable();
}

void mitigations_end_run(struct predictor_guard *guard)
{
	preempt_disable();
	if (host_flushes_predictions_for_user())
		guard->owed = false;
	pay(guard);
	preempt_notifier_unregister(&guard->notifier);
	preempt_enable();
}

void mitigations_enter(struct predictor_guard *guard, bool moved, bool beside_kvm)
{
	unsigned long switches = current->nvcsw + current->nivcsw;

	if (mitigations.between_guests) {
		if (moved || __this_cpu_read(last_guard) != guard ||
		    (beside_kvm && switches != guard->switches))
			flush_predictions();
		__this_cpu_write(last_guard, guard);
		guard->switches = switches;
		guard->owed = beside_kvm;
	}
	host_flushes_predictions_for_user();

	/* For the rest of the section this CPU touches only the guest's own data, so once is enough. */
	if (mitigations.flush_l1d)
		flush_l1d();
}
