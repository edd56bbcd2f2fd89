// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/vmx.h"

#include <linux/cpu.h>
#include <linux/reboot.h>
#include <asm/intel_pt.h>
#include <asm/perf_event.h>
#include <asm/reboot.h>
#include <asm/tlbflush.h>
#include <asm/tsc.h>

#include "compat.h"

#define VMCS_REVISION_MASK 0x7fffffff
#define BASIC_HAS_TRUE_CONTROLS BIT_ULL(55)

#define EPT_NEEDED                                                        \
	(VMX_EPT_PAGE_WALK_4_BIT | VMX_EPTP_WB_BIT | VMX_EPT_INVEPT_BIT | \
	 VMX_EPT_EXTENT_CONTEXT_BIT)
#define VPID_NEEDED ((u64)(VMX_VPID_INVVPID_BIT | VMX_VPID_EXTENT_SINGLE_CONTEXT_BIT) << 32)

/*
 * A host interrupt ends a guest's run long before this, except in Bochs, which holds it back while
 * the guest has interrupts off.
 */
#define RUN_LIMIT_MS 20

struct vmx_cpu {
	u32 *vmxon;
	bool on;
	struct list_head active; /* changed with interrupts off */
	const struct vmcs *current_vmcs;
};

struct vmx_config vmx_config __read_mostly;
static DEFINE_PER_CPU(struct vmx_cpu, vmx_cpus);
static enum cpuhp_state hotplug_state;
static bool shutting_down;

void vmx_failed(const char *instruction, unsigned long operand)
{
	WARN_ONCE(!READ_ONCE(shutting_down), "ptvisor: %s 0x%lx failed with error %llu\n",
		  instruction, operand, vmread(VM_INSTRUCTION_ERROR));
}

void vmx_flush_ept(u64 pointer)
{
	struct {
		u64 pointer, zero;
	} operand = { pointer, 0 };

	if (this_cpu_read(vmx_cpus.on))
		VMX_INSTRUCTION("invept", "%0, %1", pointer, "m"(operand),
				"r"((u64)VMX_EPT_EXTENT_CONTEXT));
}

void vmx_flush_vpid(u16 vpid)
{
	struct {
		u64 vpid, address;
	} operand = { vpid, 0 };

	if (vpid)
		VMX_INSTRUCTION("invvpid", "%0, %1", vpid, "m"(operand),
				"r"((u64)VMX_VPID_EXTENT_SINGLE_CONTEXT));
}

static u32 *region_alloc(void)
{
	u32 *region = (u32 *)get_zeroed_page(GFP_KERNEL_ACCOUNT);

	if (region)
		*region = vmx_config.revision;
	return region;
}

static void vmclear(const struct vmcs *vmcs)
{
	u64 address = __pa(vmcs->region);

	VMX_INSTRUCTION("vmclear", "%0", address, "m"(address));
}

/* Runs on the CPU where the VMCS was last seen active, with interrupts off. */
static void deactivate(void *argument)
{
	struct vmcs *vmcs = argument;

	if (vmcs->cpu != smp_processor_id())
		return;
	if (this_cpu_read(vmx_cpus.current_vmcs) == vmcs)
		this_cpu_write(vmx_cpus.current_vmcs, NULL);
	vmclear(vmcs);
	list_del(&vmcs->active);
	vmcs->launched = false;
	smp_store_release(&vmcs->cpu, -1);
}

static void deactivate_anywhere(struct vmcs *vmcs)
{
	int cpu = smp_load_acquire(&vmcs->cpu);

	if (cpu >= 0)
		smp_call_function_single(cpu, deactivate, vmcs, true);
}

int vmcs_alloc(struct vmcs *vmcs)
{
	vmcs->cpu = -1;
	vmcs->region = region_alloc();
	if (!vmcs->region)
		return -ENOMEM;
	vmclear(vmcs);
	return 0;
}

void vmcs_free(struct vmcs *vmcs)
{
	if (!vmcs->region)
		return;
	deactivate_anywhere(vmcs);
	free_page((unsigned long)vmcs->region);
}

static noinline bool make_current(struct vmcs *vmcs)
{
	struct vmx_cpu *cpu = this_cpu_ptr(&vmx_cpus);
	bool moved = vmcs->cpu != smp_processor_id();
	u64 address = __pa(vmcs->region);

	/*
	 * A CPU leaves VMX operation before the scheduler has emptied it. A thread that gets a turn
	 * there is moved on before schedule() returns, and comes here again on its next CPU.
	 */
	if (!cpu->on)
		return false;
	if (moved) {
		deactivate_anywhere(vmcs);
		local_irq_disable();
		list_add(&vmcs->active, &cpu->active);
		vmcs->cpu = smp_processor_id();
		local_irq_enable();
	}
	if (cpu->current_vmcs != vmcs) {
		cpu->current_vmcs = vmcs;
		VMX_INSTRUCTION("vmptrld", "%0", address, "m"(address));
		/* One guest must not steer the speculation of the next. */
		indirect_branch_prediction_barrier();
	}
	return moved;
}

bool vmcs_make_current(struct vmcs *vmcs)
{
	if (likely(this_cpu_read(vmx_cpus.current_vmcs) == vmcs && vmcs->cpu == smp_processor_id()))
		return false;
	return make_current(vmcs);
}

static bool vmxon(u64 address)
{
	VMX_TRY("vmxon %0", failed, "m"(address));
	return true;
failed:
	return false;
}

static int cpu_enter_vmx(unsigned int number)
{
	struct vmx_cpu *cpu = this_cpu_ptr(&vmx_cpus);

	/* kexec brings CPUs online on its way down. */
	if (READ_ONCE(shutting_down))
		return 0;
	if (cr4_read_shadow() & X86_CR4_VMXE) {
		pr_err("another hypervisor uses VMX on CPU %u; unload it first\n", number);
		return -EBUSY;
	}
	intel_pt_handle_vmx(1);
	cr4_set_bits(X86_CR4_VMXE);
	cpu->on = vmxon(__pa(cpu->vmxon));
	if (cpu->on)
		return 0;

	cr4_clear_bits(X86_CR4_VMXE);
	intel_pt_handle_vmx(0);
	pr_err("VMXON failed on CPU %u\n", number);
	return -EIO;
}

/* Also runs in an NMI when the kernel crashes, so it takes no lock. */
static bool leave_vmx(void)
{
	struct vmx_cpu *cpu = this_cpu_ptr(&vmx_cpus);
	struct vmcs *vmcs, *next;

	if (!cpu->on)
		return false;
	list_for_each_entry_safe(vmcs, next, &cpu->active, active)
		deactivate(vmcs);
	cpu->on = false;
	VMX_INSTRUCTION("vmxoff", "", 0);
	cr4_clear_bits(X86_CR4_VMXE);
	return true;
}

static int cpu_leave_vmx(unsigned int number)
{
	unsigned long flags;

	local_irq_save(flags);
	if (leave_vmx())
		intel_pt_handle_vmx(0);
	local_irq_restore(flags);
	return 0;
}

static void leave_for_good(void)
{
	WRITE_ONCE(shutting_down, true);
	leave_vmx();
}

static void leave_for_good_here(void *unused)
{
	leave_for_good();
}

/* Not a syscore callback: Linux 6.1 skips those on kexec, and a new kernel cannot start in VMX. */
static int system_shutdown(struct notifier_block *notifier, unsigned long kind, void *command)
{
	on_each_cpu(leave_for_good_here, NULL, true);
	return NOTIFY_DONE;
}

static struct notifier_block shutdown_notifier = { .notifier_call = system_shutdown };

/* The other CPUs are offline by then. */
static int system_suspend(SYSCORE_PARAMETER)
{
	return cpu_leave_vmx(smp_processor_id());
}

static void system_resume(SYSCORE_PARAMETER)
{
	cpu_enter_vmx(smp_processor_id());
}

DEFINE_SYSCORE(system_events, .suspend = system_suspend, .resume = system_resume);

/* always is set for good, on_demand must be possible, and if_offered is set where it can be. */
static bool pick_controls(u32 *controls, const char *name, u32 msr, u32 always, u32 on_demand,
			  u32 if_offered)
{
	u32 fixed, possible, missing;

	rdmsr(msr, fixed, possible);
	missing = (always | on_demand) & ~possible;
	if (missing)
		pr_err("this CPU lacks the %s controls 0x%08x; ptvisor needs EPT, unrestricted guests and the preemption timer\n",
		       name, missing);
	*controls = fixed | always | (if_offered & possible);
	return !missing;
}

static bool pick_all_controls(struct vmx_config *config)
{
	return pick_controls(&config->pin, "pin-based", MSR_IA32_VMX_TRUE_PINBASED_CTLS,
			     PIN_BASED_EXT_INTR_MASK | PIN_BASED_NMI_EXITING |
				     PIN_BASED_VIRTUAL_NMIS | PIN_BASED_VMX_PREEMPTION_TIMER,
			     0, 0) &&
	       /* With no I/O or MSR bitmap, every such access exits. */
	       pick_controls(&config->primary, "primary", MSR_IA32_VMX_TRUE_PROCBASED_CTLS,
			     CPU_BASED_USE_TSC_OFFSETTING | CPU_BASED_HLT_EXITING |
				     CPU_BASED_MWAIT_EXITING | CPU_BASED_MONITOR_EXITING |
				     CPU_BASED_RDPMC_EXITING | CPU_BASED_CR8_LOAD_EXITING |
				     CPU_BASED_CR8_STORE_EXITING | CPU_BASED_UNCOND_IO_EXITING |
				     CPU_BASED_MOV_DR_EXITING |
				     CPU_BASED_ACTIVATE_SECONDARY_CONTROLS,
			     CPU_BASED_INTR_WINDOW_EXITING | CPU_BASED_NMI_WINDOW_EXITING, 0) &&
	       pick_controls(&config->secondary, "secondary", MSR_IA32_VMX_PROCBASED_CTLS2,
			     SECONDARY_EXEC_ENABLE_EPT | SECONDARY_EXEC_UNRESTRICTED_GUEST |
				     SECONDARY_EXEC_WBINVD_EXITING,
			     0,
			     SECONDARY_EXEC_ENABLE_VPID | SECONDARY_EXEC_ENABLE_RDTSCP |
				     SECONDARY_EXEC_ENABLE_INVPCID |
				     SECONDARY_EXEC_PT_CONCEAL_VMX) &&
	       pick_controls(&config->exit, "exit", MSR_IA32_VMX_TRUE_EXIT_CTLS,
			     VM_EXIT_SAVE_DEBUG_CONTROLS | VM_EXIT_HOST_ADDR_SPACE_SIZE |
				     VM_EXIT_LOAD_IA32_PAT | VM_EXIT_LOAD_IA32_EFER,
			     0, VM_EXIT_PT_CONCEAL_PIP | VM_EXIT_CLEAR_IA32_RTIT_CTL) &&
	       pick_controls(&config->entry, "entry", MSR_IA32_VMX_TRUE_ENTRY_CTLS,
			     VM_ENTRY_LOAD_DEBUG_CONTROLS | VM_ENTRY_LOAD_IA32_PAT |
				     VM_ENTRY_LOAD_IA32_EFER,
			     VM_ENTRY_IA32E_MODE,
			     VM_ENTRY_PT_CONCEAL_PIP | VM_ENTRY_LOAD_IA32_RTIT_CTL);
}

static const char *obstacle(void)
{
	if (boot_cpu_data.x86_vendor != X86_VENDOR_INTEL)
		return "this is not an Intel CPU";
	if (!boot_cpu_has(X86_FEATURE_VMX))
		return "this CPU has no VMX, or the firmware has turned it off";
	if (!boot_cpu_has(X86_FEATURE_XSAVE) ||
	    !(__rdmsr(MSR_IA32_VMX_BASIC) & BASIC_HAS_TRUE_CONTROLS))
		return "this CPU is too old";
	if (host_uses_fred())
		return "this kernel uses FRED; boot it with fred=off";
	return NULL;
}

static int configure(struct vmx_config *config)
{
	const char *reason = obstacle();
	u64 ept_vpid;

	if (reason) {
		pr_err("%s\n", reason);
		return -EOPNOTSUPP;
	}
	if (!pick_all_controls(config))
		return -EOPNOTSUPP;

	ept_vpid = __rdmsr(MSR_IA32_VMX_EPT_VPID_CAP);
	if (~ept_vpid & EPT_NEEDED) {
		pr_err("this CPU's EPT lacks the capabilities 0x%llx\n", ~ept_vpid & EPT_NEEDED);
		return -EOPNOTSUPP;
	}
	config->vpid =
		(config->secondary & SECONDARY_EXEC_ENABLE_VPID) && !(~ept_vpid & VPID_NEEDED);
	config->secondary &= ~SECONDARY_EXEC_ENABLE_VPID;
	config->switches_rtit = (config->entry & VM_ENTRY_LOAD_IA32_RTIT_CTL) &&
				(config->exit & VM_EXIT_CLEAR_IA32_RTIT_CTL);
	config->entry &= ~VM_ENTRY_LOAD_IA32_RTIT_CTL;
	config->exit &= ~VM_EXIT_CLEAR_IA32_RTIT_CTL;
	config->revision = __rdmsr(MSR_IA32_VMX_BASIC) & VMCS_REVISION_MASK;
	config->cr0_fixed = __rdmsr(MSR_IA32_VMX_CR0_FIXED0) & ~(X86_CR0_PE | X86_CR0_PG);
	config->run_limit = (u64)tsc_khz * RUN_LIMIT_MS >>
			    vmx_misc_preemption_timer_rate(__rdmsr(MSR_IA32_VMX_MISC));
	config->cr4_possible = __rdmsr(MSR_IA32_VMX_CR4_FIXED1);
	return 0;
}

static void free_vmxon_regions(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		free_page((unsigned long)per_cpu(vmx_cpus, cpu).vmxon);
}

static int alloc_vmxon_regions(void)
{
	int number;

	for_each_possible_cpu(number) {
		struct vmx_cpu *cpu = per_cpu_ptr(&vmx_cpus, number);

		INIT_LIST_HEAD(&cpu->active);
		cpu->vmxon = region_alloc();
		if (!cpu->vmxon)
			return -ENOMEM;
	}
	return 0;
}

int vmx_init(void)
{
	int ret = configure(&vmx_config);

	if (ret)
		return ret;
	cpu_emergency_register_virt_callback(leave_for_good);
	ret = alloc_vmxon_regions();
	if (!ret)
		ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "ptvisor:online", cpu_enter_vmx,
					cpu_leave_vmx);
	if (ret < 0) {
		cpu_emergency_unregister_virt_callback(leave_for_good);
		free_vmxon_regions();
		return ret;
	}
	hotplug_state = ret;
	register_syscore(&system_events);
	register_reboot_notifier(&shutdown_notifier);
	return 0;
}

void vmx_exit(void)
{
	unregister_reboot_notifier(&shutdown_notifier);
	unregister_syscore(&system_events);
	cpuhp_remove_state(hotplug_state);
	cpu_emergency_unregister_virt_callback(leave_for_good);
	free_vmxon_regions();
}
