// SPDX-License-Identifier: GPL-2.0-only
/* For the lab's kernel only, on one CPU. Each parameter acts for as long as the module is loaded. */
#include <linux/kprobes.h>
#include <linux/module.h>

#include <asm/cpufeature.h>
#include <asm/msr.h>
#include <asm/nospec-branch.h>

#ifdef X86_FEATURE_CLEAR_BHB_LOOP_ON_VMEXIT
#define X86_FEATURE_CLEAR_BHB_VMEXIT X86_FEATURE_CLEAR_BHB_LOOP_ON_VMEXIT
#endif

static bool pretend;
module_param(pretend, bool, 0);
MODULE_PARM_DESC(pretend, "Let the kernel seem to have chosen every mitigation");

static bool count;
module_param(count, bool, 0);
MODULE_PARM_DESC(count, "Count ptvisor's mitigations, in a host that wants IBRS");

static ulong rewind;
module_param(rewind, ulong, 0);
MODULE_PARM_DESC(rewind, "Set the TSC back by so many ticks, for good");

static const unsigned int choices[] = {
	X86_FEATURE_KERNEL_IBRS,
	X86_FEATURE_RSB_VMEXIT_LITE,
	X86_FEATURE_CLEAR_BHB_VMEXIT,
	X86_FEATURE_FLUSH_L1D,
	X86_FEATURE_IBPB,
#ifdef X86_FEATURE_USE_IBPB
	X86_FEATURE_USE_IBPB,
#endif
};

static struct path_probe {
	struct kprobe probe;
	unsigned int hits, with_ibrs;
} paths[] = {
	{ { .symbol_name = "ptvisor:vmx_drop_ibrs" } },
	{ { .symbol_name = "ptvisor:vmx_clear_buffers" } },
	{ { .symbol_name = "ptvisor:vmx_fill_rsb" } },
	{ { .symbol_name = "ptvisor:vmx_fill_one_return" } },
	{ { .symbol_name = "ptvisor:vmx_restore_ibrs" } },
	{ { .symbol_name = "ptvisor:vmx_clear_bhb" } },
	{ { .symbol_name = "ptvisor:flush_l1d" } },
	{ { .symbol_name = "ptvisor:flush_predictions" } },
};

static int hit(struct kprobe *probe, struct pt_regs *regs)
{
	struct path_probe *path = container_of(probe, struct path_probe, probe);

	path->hits++;
	path->with_ibrs += __rdmsr(MSR_IA32_SPEC_CTRL) & SPEC_CTRL_IBRS;
	return 0;
}

static int show_counts(char *text, const struct kernel_param *parameter)
{
	int size = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(paths); i++)
		size += sysfs_emit_at(text, size, "%s %u %u\n", paths[i].probe.symbol_name,
				      paths[i].hits, paths[i].with_ibrs);
	return size;
}

static const struct kernel_param_ops counts_operations = { .get = show_counts };
module_param_cb(counts, &counts_operations, NULL, 0444);

static void write_msr(u32 msr, u64 value)
{
	native_wrmsr(msr, lower_32_bits(value), upper_32_bits(value));
}

static void set_up(bool on)
{
	for (unsigned int i = 0; pretend && i < ARRAY_SIZE(choices); i++)
		assign_bit(choices[i], (unsigned long *)boot_cpu_data.x86_capability, on);
	if (count) {
		this_cpu_write(x86_spec_ctrl_current, on ? SPEC_CTRL_IBRS : 0);
		write_msr(MSR_IA32_SPEC_CTRL, on ? SPEC_CTRL_IBRS : 0);
	}
}

static void remove_probes(unsigned int added)
{
	while (added--)
		unregister_kprobe(&paths[added].probe);
}

static int __init host_probe_init(void)
{
	for (unsigned int i = 0; count && i < ARRAY_SIZE(paths); i++) {
		int error;

		paths[i].probe.pre_handler = hit;
		error = register_kprobe(&paths[i].probe);
		if (error) {
			remove_probes(i);
			return error;
		}
	}
	set_up(true);
	if (rewind)
		write_msr(MSR_IA32_TSC, rdtsc() - rewind);
	return 0;
}
module_init(host_probe_init);

static void __exit host_probe_exit(void)
{
	set_up(false);
	remove_probes(count ? ARRAY_SIZE(paths) : 0);
}
module_exit(host_probe_exit);

MODULE_DESCRIPTION("Makes the lab's host more like a real one, for ptvisor's tests");
MODULE_LICENSE("GPL");
