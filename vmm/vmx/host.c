// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/host.h"

#include <linux/cpu.h>
#include <linux/kvm_host.h>
#include <asm/apic.h>
#include <asm/cpu_entry_area.h>
#include <asm/desc.h>
#include <asm/fpu/api.h>
#include <asm/fpu/xcr.h>
#include <asm/mmu_context.h>
#include <asm/perf_event.h>
#include <asm/tlbflush.h>

#include "compat.h"

static const u32 swapped_numbers[SWAPPED_MSRS] = {
	[SWAP_STAR] = MSR_STAR,
	[SWAP_LSTAR] = MSR_LSTAR,
	[SWAP_SYSCALL_MASK] = MSR_SYSCALL_MASK,
	[SWAP_KERNEL_GS_BASE] = MSR_KERNEL_GS_BASE,
	[SWAP_TSC_AUX] = MSR_TSC_AUX,
};

static __always_inline bool is_swapped(enum swapped_msr which)
{
	return which != SWAP_TSC_AUX || static_cpu_has(X86_FEATURE_RDTSCP);
}

/* Unrolled, each number is a constant. */
/* clang-format off */
#define for_each_swapped_msr(i) \
	_Pragma("GCC unroll 8") \
	for (enum swapped_msr i = 0; i < SWAPPED_MSRS; i++) if (is_swapped(i))
/* clang-format on */

static __always_inline void replace_msr(enum swapped_msr which, u64 present, u64 wanted)
{
	if (present != wanted)
		native_wrmsr(swapped_numbers[which], lower_32_bits(wanted), upper_32_bits(wanted));
}

enum swapped_msr swapped_msr_of(u32 msr)
{
	enum swapped_msr which = 0;

	while (which < SWAPPED_MSRS && swapped_numbers[which] != msr)
		which++;
	return which;
}

void host_setup(struct host_state *host, struct vmcs *vmcs, u64 ept_pointer)
{
	host->vmcs = vmcs;
	host->ept_pointer = ept_pointer;
	host_load(host);
	host->xcr0 = xgetbv(XCR_XFEATURE_ENABLED_MASK);

	vmwrite(HOST_CR0, read_cr0());
	vmwrite(HOST_CS_SELECTOR, __KERNEL_CS);
	vmwrite(HOST_SS_SELECTOR, __KERNEL_DS);
	vmwrite(HOST_DS_SELECTOR, 0);
	vmwrite(HOST_ES_SELECTOR, 0);
	vmwrite(HOST_FS_SELECTOR, 0);
	vmwrite(HOST_GS_SELECTOR, 0);
	vmwrite(HOST_TR_SELECTOR, GDT_ENTRY_TSS * 8);
	vmwrite(HOST_IA32_PAT, __rdmsr(MSR_IA32_CR_PAT));
	vmwrite(HOST_IA32_EFER, __rdmsr(MSR_EFER));
	vmwrite(HOST_RIP, (unsigned long)vmx_exit_point);
	vmwrite(VM_ENTRY_MSR_LOAD_ADDR, __pa(host->perf_guest));
	vmwrite(VM_EXIT_MSR_LOAD_ADDR, __pa(host->perf_host));
}

/* Linux sets all of this when a CPU comes up, but for the GS base of user space. */
static noinline void arrive_on_cpu(struct host_state *host, int cpu)
{
	store_idt(&host->idt);
	host->idt.size = IDT_ENTRIES * sizeof(gate_desc) - 1;
	host->gdt = (struct desc_ptr){ GDT_SIZE - 1, (unsigned long)get_cpu_gdt_ro(cpu) };
	for_each_swapped_msr(i)
		host->msrs[i] = __rdmsr(swapped_numbers[i]);

	vmwrite(HOST_IDTR_BASE, host->idt.address);
	vmwrite(HOST_GDTR_BASE, host->gdt.address);
	vmwrite(HOST_TR_BASE, (unsigned long)&get_cpu_entry_area(cpu)->tss.x86_tss);
	vmwrite(HOST_GS_BASE, cpu_kernelmode_gs_base(cpu));
	vmwrite(HOST_IA32_SYSENTER_CS, __rdmsr(MSR_IA32_SYSENTER_CS));
	vmwrite(HOST_IA32_SYSENTER_ESP, __rdmsr(MSR_IA32_SYSENTER_ESP));
	vmwrite(HOST_IA32_SYSENTER_EIP, __rdmsr(MSR_IA32_SYSENTER_EIP));

	/* The translations here may be old ones of ours, or those of an earlier owner of the tags. */
	vmx_flush_ept(host->ept_pointer);
	vmx_flush_vpid(host->vpid);
}

static void thread_state_enter(struct host_state *host)
{
	store_ldt(host->ldt);
	savesegment(ds, host->ds);
	savesegment(es, host->es);
	savesegment(fs, host->fs);
	savesegment(gs, host->gs);
	vmwrite(HOST_FS_BASE, __rdmsr(MSR_FS_BASE));

	host->msrs[SWAP_KERNEL_GS_BASE] = __rdmsr(MSR_KERNEL_GS_BASE);
	for_each_swapped_msr(i)
		replace_msr(i, host->msrs[i], host->guest_msrs[i]);
	host->swapped = true;
}

/* An exit loads null selectors and no LDT, and wrong limits for the GDT, the IDT and the TSS. */
static void thread_state_leave(struct host_state *host)
{
	if (!host->swapped)
		return;
	host->swapped = false;
	host->guest_msrs[SWAP_KERNEL_GS_BASE] = __rdmsr(MSR_KERNEL_GS_BASE);

	native_load_gdt(&host->gdt);
	native_load_idt(&host->idt);
	invalidate_tss_limit();
	if (host->ldt)
		asm volatile("lldt %0" : : "rm"(host->ldt));

	loadsegment(ds, host->ds);
	loadsegment(es, host->es);
	if (host->fs) {
		u64 base = __rdmsr(MSR_FS_BASE);

		loadsegment(fs, host->fs);
		wrmsrl(MSR_FS_BASE, base);
	}
	if (host->gs) {
		/* This also replaces the base, which the loop below may take for unchanged. */
		load_gs_index(host->gs);
		wrmsrl(MSR_KERNEL_GS_BASE, host->msrs[SWAP_KERNEL_GS_BASE]);
	}

	for_each_swapped_msr(i)
		replace_msr(i, host->guest_msrs[i], host->msrs[i]);
}

u64 host_swapped_msr_get(struct host_state *host, enum swapped_msr which)
{
	/* SWAPGS changes this one without an exit. */
	preempt_disable();
	if (host->swapped && which == SWAP_KERNEL_GS_BASE)
		host->guest_msrs[which] = __rdmsr(MSR_KERNEL_GS_BASE);
	preempt_enable();
	return host->guest_msrs[which];
}

void host_swapped_msr_set(struct host_state *host, enum swapped_msr which, u64 value)
{
	preempt_disable();
	host->guest_msrs[which] = value;
	if (host->swapped && is_swapped(which))
		wrmsrl(swapped_numbers[which], value);
	preempt_enable();
}

static void scheduled_in(struct preempt_notifier *notifier, int cpu)
{
	struct host_state *host = container_of(notifier, struct host_state, notifier);

	if (vmcs_make_current(host->vmcs))
		arrive_on_cpu(host, cpu);
}

static void scheduled_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	thread_state_leave(container_of(notifier, struct host_state, notifier));
}

static struct preempt_ops notifier_ops = { .sched_in = scheduled_in, .sched_out = scheduled_out };

void host_load(struct host_state *host)
{
	int cpu = get_cpu();

	preempt_notifier_init(&host->notifier, &notifier_ops);
	preempt_notifier_register(&host->notifier);
	scheduled_in(&host->notifier, cpu);
	put_cpu();
}

void host_unload(struct host_state *host)
{
	preempt_disable();
	thread_state_leave(host);
	preempt_notifier_unregister(&host->notifier);
	preempt_enable();
}

static noinline void switch_perf_msrs(struct host_state *host,
				      const struct perf_guest_switch_msr *msrs)
{
	int count = 0;

	for (int i = 0; msrs && i < host->perf_offered && count < HOST_PERF_MSRS; i++) {
		if (msrs[i].host == msrs[i].guest)
			continue;
		/* A PEBS record on its way would be written through the guest's page tables. */
		if (msrs[i].msr == MSR_IA32_PEBS_ENABLE)
			wrmsrl(MSR_IA32_PEBS_ENABLE, 0);
		host->perf_guest[count] = (struct vmx_msr_entry){ msrs[i].msr, 0, msrs[i].guest };
		host->perf_host[count++] = (struct vmx_msr_entry){ msrs[i].msr, 0, msrs[i].host };
	}
	if (count != host->perf_count) {
		vmwrite(VM_ENTRY_MSR_LOAD_COUNT, count);
		vmwrite(VM_EXIT_MSR_LOAD_COUNT, count);
	}
	host->perf_count = count;
}

static void update_host_field(u64 *known, unsigned long field, u64 value)
{
	if (*known != value)
		vmwrite(field, value);
	*known = value;
}

void host_enter(struct host_state *host, u64 guest_xcr0)
{
	/* From Ice Lake on, perf reads the guest's PMU without checking that there is one. */
	static struct kvm_pmu unused_pmu;
	const struct perf_guest_switch_msr *perf_msrs;

	if (!host->swapped)
		thread_state_enter(host);
	if (test_thread_flag(TIF_NEED_FPU_LOAD))
		switch_fpu_return();
	update_host_field(&host->cr3, HOST_CR3, __native_read_cr3());
	update_host_field(&host->cr4, HOST_CR4, cr4_read_shadow());
	host->debugctl = __rdmsr(MSR_IA32_DEBUGCTLMSR);
	perf_msrs = perf_guest_get_msrs(&host->perf_offered, &unused_pmu);
	if (perf_msrs || host->perf_count)
		switch_perf_msrs(host, perf_msrs);
	if (guest_xcr0 != host->xcr0)
		xsetbv(XCR_XFEATURE_ENABLED_MASK, guest_xcr0);

	/* Until host_leave() this CPU touches only the guest's own data, so once is enough. */
	if (boot_cpu_has_bug(X86_BUG_L1TF) && boot_cpu_has(X86_FEATURE_FLUSH_L1D) &&
	    !cpu_mitigations_off())
		wrmsrl(MSR_IA32_FLUSH_CMD, L1D_FLUSH);
}

void host_leave(struct host_state *host, u64 guest_xcr0)
{
	if (guest_xcr0 != host->xcr0)
		xsetbv(XCR_XFEATURE_ENABLED_MASK, host->xcr0);
	if (host->debugctl)
		update_debugctlmsr(host->debugctl);
	host_distrust_predictions();
}

/* The exit did not acknowledge it, so it is the highest one that the host's APIC still holds. */
u32 host_pending_vector(void)
{
	for (int word = APIC_ISR_NR - 1; word >= 0; word--) {
		u32 requests = apic->read(APIC_IRR + 0x10 * word);

		if (requests)
			return 32 * word + __fls(requests);
	}
	return 0;
}
