// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/host.h"

#include <linux/sched.h>
#include <asm/apic.h>
#include <asm/cpu_entry_area.h>
#include <asm/desc.h>
#include <asm/mmu_context.h>

#include "compat.h"
#include "vmm/vmx/config.h"

static const u32 swapped_numbers[SWAPPED_MSRS] = {
	[SWAP_STAR] = MSR_STAR,
	[SWAP_LSTAR] = MSR_LSTAR,
	[SWAP_SYSCALL_MASK] = MSR_SYSCALL_MASK,
	[SWAP_KERNEL_GS_BASE] = MSR_KERNEL_GS_BASE,
	[SWAP_TSC_AUX] = MSR_TSC_AUX,
};

static __always_inline bool is_swapped(enum swapped_msr which)
{
	return which != SWAP_TSC_AUX || cpu_feature_enabled(X86_FEATURE_RDTSCP);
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
		native_wrmsrq(swapped_numbers[which], wanted);
}

enum swapped_msr swapped_msr_of(u32 msr)
{
	enum swapped_msr which = 0;

	while (which < SWAPPED_MSRS && swapped_numbers[which] != msr)
		which++;
	return which;
}

void host_setup(struct host_state *host, struct cached_vmcs *vmcs)
{
	static const u32 zeroed[] = { HOST_DS_SELECTOR, HOST_ES_SELECTOR, HOST_FS_SELECTOR,
				      HOST_GS_SELECTOR, HOST_FS_BASE };

	for (unsigned int i = 0; i < ARRAY_SIZE(zeroed); i++)
		vmcs_write(vmcs, zeroed[i], 0);
	vmcs_write(vmcs, HOST_CR0, native_read_cr0());
	vmcs_write(vmcs, HOST_CS_SELECTOR, __KERNEL_CS);
	vmcs_write(vmcs, HOST_SS_SELECTOR, __KERNEL_DS);
	vmcs_write(vmcs, HOST_TR_SELECTOR, GDT_ENTRY_TSS * 8);
	vmcs_write(vmcs, HOST_IA32_PAT, __rdmsr(MSR_IA32_CR_PAT));
	vmcs_write(vmcs, HOST_IA32_EFER, __rdmsr(MSR_EFER));
	vmcs_write(vmcs, HOST_RIP, (unsigned long)vmx_exit_point);

	/* The host's counters stand still while the guest runs. */
	if (vmx_config.switches_pmu) {
		vmcs_write(vmcs, GUEST_IA32_PERF_GLOBAL_CTRL, 0);
		vmcs_write(vmcs, HOST_IA32_PERF_GLOBAL_CTRL, 0);
	}
}

void host_arrive(struct host_state *host, int cpu)
{
	store_idt(&host->idt);
	host->idt.size = IDT_ENTRIES * sizeof(gate_desc) - 1;
	host->gdt = (struct desc_ptr){ GDT_SIZE - 1, (unsigned long)get_cpu_gdt_ro(cpu) };

	vmwrite(HOST_IDTR_BASE, host->idt.address);
	vmwrite(HOST_GDTR_BASE, host->gdt.address);
	vmwrite(HOST_TR_BASE, (unsigned long)&get_cpu_entry_area(cpu)->tss.x86_tss);
	vmwrite(HOST_GS_BASE, cpu_kernelmode_gs_base(cpu));
	vmwrite(HOST_IA32_SYSENTER_CS, __rdmsr(MSR_IA32_SYSENTER_CS));
	vmwrite(HOST_IA32_SYSENTER_ESP, __rdmsr(MSR_IA32_SYSENTER_ESP));
	vmwrite(HOST_IA32_SYSENTER_EIP, __rdmsr(MSR_IA32_SYSENTER_EIP));
}

static __always_inline void update_field(u64 *known, unsigned long field, u64 value)
{
	if (*known != value) {
		vmwrite(field, value);
		*known = value;
	}
}

/*
 * A PEBS record would be written through the guest's page tables, and an entry does not wait for
 * one that is on its way. perf's NMI handler can turn PEBS on again between two entries.
 */
void host_quiesce_pebs(struct host_state *host)
{
	u64 enabled = __rdmsr(MSR_IA32_PEBS_ENABLE);

	if (enabled) {
		host->pebs_enable = enabled;
		native_wrmsrq(MSR_IA32_PEBS_ENABLE, 0);
	}
}

static noinline void resume_pebs(struct host_state *host)
{
	if (!__rdmsr(MSR_IA32_PEBS_ENABLE))
		native_wrmsrq(MSR_IA32_PEBS_ENABLE, host->pebs_enable);
	host->pebs_enable = 0;
}

static noinline void allow_split_locks(struct host_state *host)
{
	host->test_ctrl = __rdmsr(MSR_TEST_CTRL);
	native_wrmsrq(MSR_TEST_CTRL, host->test_ctrl & ~MSR_TEST_CTRL_SPLIT_LOCK_DETECT);
}

void host_enter(struct host_state *host, u64 cr4)
{
	store_ldt(host->ldt);
	savesegment(ds, host->ds);
	savesegment(es, host->es);
	savesegment(fs, host->fs);
	savesegment(gs, host->gs);
	update_field(&host->fs_base, HOST_FS_BASE, __rdmsr(MSR_FS_BASE));
	update_field(&host->cr3, HOST_CR3, __native_read_cr3());
	update_field(&host->cr4, HOST_CR4, cr4 | X86_CR4_VMXE);

	for_each_swapped_msr(i) {
		host->msrs[i] = __rdmsr(swapped_numbers[i]);
		replace_msr(i, host->msrs[i], host->guest_msrs[i]);
	}
	host->debugctl = __rdmsr(MSR_IA32_DEBUGCTLMSR);
	if (vmx_config.switches_pmu)
		update_field(&host->perf_global_ctrl, HOST_IA32_PERF_GLOBAL_CTRL,
			     __rdmsr(MSR_CORE_PERF_GLOBAL_CTRL));
	if (cpu_feature_enabled(X86_FEATURE_PEBS) && vmx_config.switches_pmu)
		host_quiesce_pebs(host);
	if (unlikely(host->allows_split_locks))
		allow_split_locks(host);
}

/* LTR marks the TSS busy in the GDT, which is mapped read-only where the CPU normally has it. */
static noinline void reload_tr(void)
{
	struct desc_struct *gdt = get_current_gdt_rw();
	const struct desc_ptr writable = { GDT_SIZE - 1, (unsigned long)gdt };

	gdt[GDT_ENTRY_TSS].type = DESC_TSS;
	native_load_gdt(&writable);
	asm volatile("ltr %w0" : : "r"(GDT_ENTRY_TSS * 8) : "memory");
}

static noinline void reload_segments(const struct host_state *host)
{
	if (host->ldt)
		asm volatile("lldt %0" : : "rm"(host->ldt));
	loadsegment(ds, host->ds);
	loadsegment(es, host->es);
	loadsegment(fs, host->fs);
	native_wrmsrq(MSR_FS_BASE, host->fs_base);
	load_gs_index(host->gs);
	native_wrmsrq(MSR_KERNEL_GS_BASE, host->msrs[SWAP_KERNEL_GS_BASE]);
}

/* An exit loads null selectors and no LDT, and wrong limits for the GDT, the IDT and the TSS. */
void host_leave(struct host_state *host)
{
	/* SWAPGS changes this one without an exit. */
	host->guest_msrs[SWAP_KERNEL_GS_BASE] = __rdmsr(MSR_KERNEL_GS_BASE);
	for_each_swapped_msr(i)
		replace_msr(i, host->guest_msrs[i], host->msrs[i]);

	/* The TSS's limit matters only to a task with an I/O bitmap. The kernel mends it for others. */
	if (unlikely(test_thread_flag(TIF_IO_BITMAP)))
		reload_tr();
	else
		__this_cpu_write(__tss_limit_invalid, true);
	native_load_gdt(&host->gdt);
	native_load_idt(&host->idt);
	if (unlikely(host->ldt | host->ds | host->es | host->fs | host->gs))
		reload_segments(host);

	if (unlikely(host->debugctl))
		native_wrmsrq(MSR_IA32_DEBUGCTLMSR, host->debugctl);
	if (unlikely(host->pebs_enable))
		resume_pebs(host);
	if (unlikely(host->allows_split_locks)) {
		native_wrmsrq(MSR_TEST_CTRL, host->test_ctrl);
		host->allows_split_locks = false;
	}
}

u64 host_swapped_msr_get(struct host_state *host, enum swapped_msr which, bool in_section)
{
	if (in_section && which == SWAP_KERNEL_GS_BASE)
		return __rdmsr(MSR_KERNEL_GS_BASE);
	return host->guest_msrs[which];
}

void host_swapped_msr_set(struct host_state *host, enum swapped_msr which, u64 value,
			  bool in_section)
{
	host->guest_msrs[which] = value;
	if (in_section && is_swapped(which))
		native_wrmsrq(swapped_numbers[which], value);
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
