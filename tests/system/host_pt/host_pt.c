// SPDX-License-Identifier: GPL-2.0-only
/*
 * For the lab's kernel only. Plays the host's perf: each parameter is an RTIT MSR on all CPUs.
 * Reading one fails if the CPUs differ.
 */
#include <linux/cpumask.h>
#include <linux/module.h>

#include <asm/msr.h>

/* Linux 6.16 gave these their present names. */
#ifndef native_wrmsrq
#define rdmsrq_safe_on_cpu rdmsrl_safe_on_cpu
#define wrmsrq_safe_on_cpu wrmsrl_safe_on_cpu
#endif

static int set_msr(const char *text, const struct kernel_param *parameter)
{
	u64 value;
	int cpu, error = kstrtoull(text, 0, &value);

	for_each_online_cpu(cpu)
		error = error ?: wrmsrq_safe_on_cpu(cpu, *(u32 *)parameter->arg, value);
	return error;
}

static int get_msr(char *text, const struct kernel_param *parameter)
{
	u64 first = 0, value;
	int cpu;

	for_each_online_cpu(cpu) {
		if (rdmsrq_safe_on_cpu(cpu, *(u32 *)parameter->arg, &value) ||
		    (cpu && value != first))
			return -EIO;
		first = value;
	}
	return sprintf(text, "0x%llx", first);
}

static const struct kernel_param_ops msr_operations = { .set = set_msr, .get = get_msr };

static u32 ctl = MSR_IA32_RTIT_CTL, base = MSR_IA32_RTIT_OUTPUT_BASE, range = MSR_IA32_RTIT_ADDR0_A;
module_param_cb(ctl, &msr_operations, &ctl, 0600);
module_param_cb(base, &msr_operations, &base, 0600);
module_param_cb(range, &msr_operations, &range, 0600);

MODULE_DESCRIPTION("The host's side of Intel PT for ptvisor's tests");
MODULE_LICENSE("GPL");
