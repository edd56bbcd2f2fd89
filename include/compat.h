/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that depends on the host kernel's version or configuration. Kbuild sets HAVE_*. */
#ifndef COMPAT_H
#define COMPAT_H

#include <linux/version.h>
#include <asm/cpufeatures.h>
#include <asm/nospec-branch.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 19, 0)
#error "Linux 6.19 and later export the CR4, guest FPU and NMI helpers to KVM alone. Use an older kernel, or the lab."
#endif

/* Without it the kernel has no NMI entry for us, and its own entry code relies on TSC_AUX. */
#if !IS_MODULE(CONFIG_KVM_INTEL) || !defined(CONFIG_RELAY) || !defined(CONFIG_DEBUG_FS)
#error "ptvisor needs a kernel with CONFIG_KVM_INTEL=m, CONFIG_RELAY and CONFIG_DEBUG_FS."
#endif

/* The log wakes its reader, and an ioeventfd its eventfd, with interrupts off. */
#ifdef CONFIG_PREEMPT_RT
#error "ptvisor cannot run in a PREEMPT_RT kernel. Use another kernel, or the lab."
#endif

#ifdef HAVE_asm_exc_nmi_kvm_vmx
#define HOST_NMI_ENTRY asm_exc_nmi_kvm_vmx
#else
#define HOST_NMI_ENTRY asm_exc_nmi_noist
#endif

#ifndef VM_CLEAR_CPU_BUFFERS
#define VM_CLEAR_CPU_BUFFERS CLEAR_CPU_BUFFERS
#endif

#ifndef __ASSEMBLY__

#include <linux/eventfd.h>
#include <linux/hrtimer.h>
#include <linux/kvm.h>
#include <linux/syscore_ops.h>
#include <asm/mce.h>
#include <asm/processor.h>

#ifdef HINT_UNSAFE_IN_KVM
#define IMMEDIATE_EXIT HINT_UNSAFE_IN_KVM(immediate_exit)
#else
#define IMMEDIATE_EXIT immediate_exit
#endif

/* Those of relay's subbuf_start() behind the buffer. */
#ifdef HAVE_prev_padding
#define SUBBUF_START_PARAMETERS void *subbuf, void *previous, size_t padding
#else
#define SUBBUF_START_PARAMETERS void *subbuf, void *previous
#endif

/* The callbacks of struct syscore_ops, and its registration. */
#ifdef HAVE_register_syscore
#define SYSCORE_PARAMETER void *unused
#define DEFINE_SYSCORE(name, ...)                                     \
	static const struct syscore_ops name##_ops = { __VA_ARGS__ }; \
	static struct syscore name = { .ops = &name##_ops }
#else
#define SYSCORE_PARAMETER void
#define DEFINE_SYSCORE(name, ...) static struct syscore_ops name = { __VA_ARGS__ }
#define register_syscore register_syscore_ops
#define unregister_syscore unregister_syscore_ops
#endif

static inline void compat_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *))
{
#ifdef HAVE_hrtimer_setup
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	timer->function = function;
#endif
}

static inline void compat_eventfd_signal(struct eventfd_ctx *eventfd)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 8, 0)
	eventfd_signal(eventfd);
#else
	eventfd_signal(eventfd, 1);
#endif
}

/* The parentheses keep out a macro of that name, whose tracepoint modules cannot use. */
static inline void host_interrupt_cpu(int cpu)
{
	(smp_ops.smp_send_reschedule)(cpu);
}

static inline bool host_uses_fred(void)
{
#ifdef X86_CR4_FRED
	return __read_cr4() & X86_CR4_FRED;
#else
	return false;
#endif
}

/* Branch predictions that a guest trained must not reach user space (VMScape). */
static inline void host_distrust_predictions(void)
{
#ifdef HAVE_x86_ibpb_exit_to_user
	if (cpu_feature_enabled(X86_FEATURE_IBPB_EXIT_TO_USER))
		this_cpu_write(x86_ibpb_exit_to_user, true);
#endif
}

/* Passes on a machine check that hit the guest. It counts as having hit user code. */
static inline void host_machine_check(void)
{
#ifdef HAVE_do_machine_check
	struct pt_regs regs = { .cs = 3, .flags = X86_EFLAGS_IF };

	do_machine_check(&regs);
#elif defined(CONFIG_X86_MCE)
	asm volatile("int $18");
#endif
}

#endif
#endif
