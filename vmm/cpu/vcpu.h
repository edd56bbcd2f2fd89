/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A virtual CPU. Its state belongs to the thread that holds its lock, unless noted. That thread
 * keeps the VMCS current, through preemption and migration, between host_load() and host_unload().
 */
#ifndef VMM_CPU_VCPU_H
#define VMM_CPU_VCPU_H

#include <linux/kvm.h>
#include <linux/mm.h>
#include <linux/preempt.h>
#include <linux/wait.h>
#include <asm/fpu/types.h>

#include "ptvisor/control.h"
#include "vmm/cpu/apic.h"
#include "vmm/cpu/cpuid.h"
#include "vmm/cpu/guest_debug.h"
#include "vmm/vmx/debug_regs.h"
#include "vmm/x86/decode.h"
#include "vmm/cpu/emulate.h"
#include "vmm/flow/guest_pt.h"
#include "vmm/vmx/host.h"
#include "vmm/cpu/inject.h"
#include "vmm/cpu/msr.h"
#include "vmm/flow/tracer.h"
#include "vmm/session/vcpu_log.h"
#include "vmm/kvm/vm.h"
#include "vmm/vmx/vmcs.h"

/* What user space maps: struct kvm_run, then a page for port data. */
#define VCPU_SHARED_BYTES (2 * PAGE_SIZE)

/* What an exit handler returns, unless it is a negative errno for KVM_RUN. */
enum exit_action {
	EXIT_TO_USER,
	RESUME_GUEST,
};

struct exit_info {
	u32 reason;
	u32 intr_info; /* of an exception or NMI exit */
	u64 qualification;
	u32 idt_vectoring; /* the IDT-vectoring information */
};

static inline bool exit_is_exception(const struct exit_info *exit, u8 vector)
{
	return (exit->intr_info & EVENT_IDENTITY) ==
	       (INTR_INFO_VALID_MASK | INTR_TYPE_HARD_EXCEPTION | vector);
}

struct vcpu {
	struct vm *vm;
	u32 id;
	struct mutex lock;
	struct kvm_run *run; /* user space can write it at any time: read each field once */

	/* These are here between an exit and the next entry, and not in the VMCS. */
	u64 gprs[GPR_COUNT];
	u64 rip, rflags;
	u32 interruptibility; /* GUEST_INTR_STATE_* */
	u64 cr2;

	u64 efer, xcr0;
	struct fpu_guest fpu;
	struct guest_msrs msrs;
	struct debug_regs debug;
	struct guest_debug guest_debug;
	struct guest_cpuid cpuid;
	struct lapic apic;
	struct vcpu_events events;
	struct guest_pt guest_pt;
	u32 mp_state; /* KVM_MP_STATE_* */

	struct vmcs vmcs;
	struct vmcs_controls controls;
	struct host_state host;
	struct preempt_notifier notifier;
	struct exit_info exit;
	struct emulation emulation;
	int (*complete)(struct vcpu *vcpu); /* finishes the access that user space was asked for */

	/* For any thread. */
	bool kicked, in_guest;
	wait_queue_head_t wait;

	u32 intercepts; /* PTV_INTERCEPT_* */
	struct tracer tracer;
	struct vcpu_logs logs;
};

extern const struct file_operations vcpu_operations;

/* vcpu.c */
struct vcpu *vcpu_create(struct vm *vm, u32 id);
void vcpu_free(struct vcpu *vcpu);

/* From any context: makes the vCPU look at its events before it runs or sleeps any longer. */
void vcpu_kick(struct vcpu *vcpu);

/* run.c: KVM_RUN. */
int vcpu_run(struct vcpu *vcpu);

/* guest_loop.c: runs the guest up to an exit that is not a quick one, and handles that. */
int guest_loop_run(struct vcpu *vcpu);

/* exit.c */
int exit_handle(struct vcpu *vcpu);

/* The instruction that exited is done. These return RESUME_GUEST. */
int vcpu_skip(struct vcpu *vcpu);
int vcpu_skip_bytes(struct vcpu *vcpu, unsigned int length);

static inline struct vcpu *apic_vcpu(struct lapic *lapic)
{
	return container_of(lapic, struct vcpu, apic);
}

static inline u64 vcpu_edx_eax(const struct vcpu *vcpu)
{
	return vcpu->gprs[RDX] << 32 | (u32)vcpu->gprs[RAX];
}

#endif
