// SPDX-License-Identifier: GPL-2.0-only
/* KVM_RUN: the loop between the guest, the exit handlers and user space. */
#include <linux/kvm_host.h>
#include <asm/fpu/api.h>
#include <asm/mce.h>
#include <asm/trapnr.h>

#include "vmm/compat.h"
#include "vmm/session.h"
#include "vmm/state.h"
#include "vmm/vcpu.h"

/* Stands in exit.reason when VMLAUNCH or VMRESUME itself failed. */
#define REASON_INSTRUCTION_FAILED U32_MAX

/* Entries in a row with interrupts off. The bound matters only in Bochs; see RUN_LIMIT_MS. */
#define MAX_ROUNDS 256

static void read_exit(struct vcpu *vcpu)
{
	struct exit_info *exit = &vcpu->exit;

	exit->qualification = vmread(EXIT_QUALIFICATION);
	exit->cut_short = vmread(IDT_VECTORING_INFO_FIELD);
	if (exit->reason == EXIT_REASON_EXCEPTION_NMI)
		exit->interruption = vmread(VM_EXIT_INTR_INFO);
	vcpu->gprs[RSP] = vmread(GUEST_RSP);
	vcpu->rip = vmread(GUEST_RIP);
	vcpu->rflags = vmread(GUEST_RFLAGS);
	vcpu->blocking = vmread(GUEST_INTERRUPTIBILITY_INFO);
	vcpu->vmcs.launched = true;
}

/* Returns whether the entry succeeded. */
static bool enter_and_exit(struct vcpu *vcpu)
{
	struct exit_info *exit = &vcpu->exit;
	bool exited;

	vmwrite(GUEST_RSP, vcpu->gprs[RSP]);
	vmwrite(GUEST_RIP, vcpu->rip);
	vmwrite(GUEST_RFLAGS, vcpu->rflags);
	vmwrite(GUEST_INTERRUPTIBILITY_INFO, vcpu->blocking);
	inject_enter(vcpu);

	guest_state_enter_irqoff();
	if (vcpu->cr2 != native_read_cr2())
		native_write_cr2(vcpu->cr2);
	exited = vmx_enter(vcpu->gprs, vcpu->vmcs.launched, this_cpu_read(x86_spec_ctrl_current));
	vcpu->cr2 = native_read_cr2();

	exit->reason = exited ? vmread(VM_EXIT_REASON) : REASON_INSTRUCTION_FAILED;
	exit->interruption = 0;
	exited = !(exit->reason & VMX_EXIT_REASONS_FAILED_VMENTRY);
	if (exited)
		read_exit(vcpu);
	if (event_type(exit->interruption) == INTR_TYPE_NMI_INTR)
		vmx_call_host_nmi();
	guest_state_exit_irqoff();

	if (exit_is_exception(exit, X86_TRAP_MC) ||
	    exit->reason == (VMX_EXIT_REASONS_FAILED_VMENTRY | EXIT_REASON_MCE_DURING_VMENTRY))
		host_machine_check();
	return exited;
}

static void log_entry(struct vcpu *vcpu)
{
	vcpu->quiet = false;
	if (!vcpu->entry_logged)
		vcpu_log_timed(vcpu, VMENTRY);
	vcpu->entry_logged = true;
}

static void log_exit(struct vcpu *vcpu)
{
	vcpu_log_timed(vcpu, VMEXIT, vcpu->exit.reason, LOG_64(vcpu->rip));
	if (vcpu->exit.qualification)
		vcpu_log(vcpu, EXIT_QUAL, LOG_64(vcpu->exit.qualification));
	if (vcpu->tracer.marked)
		vcpu_log(vcpu, FLOW_MARK, LOG_64(vcpu->tracer.offset));
	vcpu->tracer.marked = false;
	vcpu->entry_logged = vcpu->quiet;
}

enum round {
	ROUND_AGAIN, /* the exit is dealt with, and no event can have become deliverable */
	ROUND_HANDLED,
	ROUND_HOST_WORK, /* there is no exit to handle, but the host needs the CPU */
	ROUND_EXIT,
	ROUND_FAILED,
};

static enum round run_once(struct vcpu *vcpu)
{
	enum exit_owner owner = OWNER_GUEST;
	bool traced = vcpu->tracer.engaged;
	bool entered;

	if (traced && !tracer_enter(vcpu))
		return ROUND_HOST_WORK;
	log_entry(vcpu);
	entered = enter_and_exit(vcpu);
	if (traced)
		owner = tracer_exit(vcpu, entered);
	if (!entered)
		return ROUND_FAILED;

	vcpu->quiet = owner != OWNER_GUEST;
	log_exit(vcpu);
	inject_exit(vcpu);
	if (owner == OWNER_TRACER)
		return ROUND_AGAIN;
	if (vcpu->exit.reason == EXIT_REASON_EXTERNAL_INTERRUPT) {
		vcpu_log(vcpu, INTR, host_pending_vector());
		return ROUND_HOST_WORK;
	}
	return exit_handle_quickly(vcpu) ? ROUND_HANDLED : ROUND_EXIT;
}

/*
 * Runs the guest until an exit needs more than a quick handler. Interrupts stay off throughout: a
 * host interrupt that arrives meanwhile ends the next entry at once, and so does a kick's IPI.
 */
static enum round run_guest(struct vcpu *vcpu)
{
	enum round round = ROUND_HANDLED;

	preempt_disable();
	local_irq_disable();
	smp_store_mb(vcpu->in_guest, true);
	host_enter(vcpu);
	guest_timing_enter_irqoff();

	for (unsigned int count = 0; round == ROUND_AGAIN || round == ROUND_HANDLED; count++) {
		if (count == MAX_ROUNDS || READ_ONCE(vcpu->kicked) || need_resched() ||
		    signal_pending(current)) {
			round = ROUND_HOST_WORK;
			break;
		}
		if (round == ROUND_HANDLED)
			inject_choose(vcpu);
		round = run_once(vcpu);
	}

	host_leave(vcpu);
	WRITE_ONCE(vcpu->in_guest, false);
	/* A tick that is waiting now belongs to the guest's time. */
	local_irq_enable();
	local_irq_disable();
	guest_timing_exit_irqoff();
	local_irq_enable();
	preempt_enable();
	return round;
}

static int entry_failed(struct vcpu *vcpu)
{
	bool instruction = vcpu->exit.reason == REASON_INSTRUCTION_FAILED;
	u32 code = instruction ? vmread(VM_INSTRUCTION_ERROR) : vcpu->exit.reason;

	if (instruction)
		vmcs_dump(vcpu, "invalid controls or host state", code);
	else
		vmcs_dump(vcpu, "invalid guest state", (u16)code);
	vcpu->exit.qualification = 0;
	log_exit(vcpu);
	vcpu->run->exit_reason = KVM_EXIT_FAIL_ENTRY;
	vcpu->run->fail_entry.hardware_entry_failure_reason = code;
	vcpu->run->fail_entry.cpu = raw_smp_processor_id();
	return EXIT_TO_USER;
}

static void follow_sessions(struct vcpu *vcpu)
{
	const struct session *session = vcpu->vm->session;
	u32 intercepts;

	rcu_read_lock_sched();
	if (!session)
		session = rcu_dereference_sched(machine_session);
	intercepts = session ? READ_ONCE(session->intercepts) : 0;
	rcu_read_unlock_sched();

	if (intercepts != vcpu->intercepts) {
		vcpu->intercepts = intercepts;
		vmcs_apply_intercepts(vcpu);
	}
}

static void take_requests(struct vcpu *vcpu)
{
	u8 vector;

	smp_store_mb(vcpu->kicked, false);
	apic_timer_update(&vcpu->apic);
	if (apic_take_init(&vcpu->apic))
		state_init(vcpu);
	if (apic_take_startup(&vcpu->apic, &vector))
		state_startup(vcpu, vector);
	if (vcpu->mp_state == KVM_MP_STATE_HALTED && inject_would_wake(vcpu))
		vcpu->mp_state = KVM_MP_STATE_RUNNABLE;
}

static int run_step(struct vcpu *vcpu)
{
	struct kvm_run *run = vcpu->run;
	enum round round;
	int err;

	cond_resched();
	follow_sessions(vcpu);
	if (signal_pending(current))
		return -EINTR;
	if (READ_ONCE(vcpu->kicked) || vcpu->mp_state != KVM_MP_STATE_RUNNABLE)
		take_requests(vcpu);

	if (debugger_report(vcpu))
		return EXIT_TO_USER;
	if (apic_take_level_eoi(&vcpu->apic, &run->eoi.vector)) {
		run->exit_reason = KVM_EXIT_IOAPIC_EOI;
		return EXIT_TO_USER;
	}
	if (vcpu->events.user_wants_window && inject_ready_for_user(vcpu)) {
		run->exit_reason = KVM_EXIT_IRQ_WINDOW_OPEN;
		return EXIT_TO_USER;
	}
	if (vcpu->events.shutdown) {
		vcpu->events.shutdown = false;
		run->exit_reason = KVM_EXIT_SHUTDOWN;
		return EXIT_TO_USER;
	}
	if (vcpu->mp_state != KVM_MP_STATE_RUNNABLE) {
		tracer_settle(vcpu);
		return wait_event_interruptible(vcpu->wait, READ_ONCE(vcpu->kicked)) ? -EINTR :
										       RESUME_GUEST;
	}

	err = tracer_begin(vcpu);
	if (err)
		return err;
	round = run_guest(vcpu);
	tracer_end(vcpu);
	if (round == ROUND_FAILED)
		return entry_failed(vcpu);
	return round == ROUND_EXIT ? exit_handle(vcpu) : RESUME_GUEST;
}

static int run_until_user_is_needed(struct vcpu *vcpu)
{
	int (*complete)(struct vcpu *) = vcpu->complete;
	int ret = RESUME_GUEST;

	vcpu->complete = NULL;
	if (complete)
		ret = complete(vcpu);
	if (ret == RESUME_GUEST && READ_ONCE(vcpu->run->IMMEDIATE_EXIT))
		return -EINTR;
	if (ret != RESUME_GUEST)
		return ret;

	ret = fpu_swap_kvm_fpstate(&vcpu->fpu, true);
	if (ret)
		return ret;
	do
		ret = run_step(vcpu);
	while (ret == RESUME_GUEST);
	fpu_swap_kvm_fpstate(&vcpu->fpu, false);
	return ret;
}

int vcpu_run(struct vcpu *vcpu)
{
	struct kvm_run *run = vcpu->run;
	int ret;

	if (!vcpu->vm->has_apics)
		apic_set_cr8(&vcpu->apic, READ_ONCE(run->cr8));
	vcpu->events.user_wants_window = READ_ONCE(run->request_interrupt_window);
	run->exit_reason = KVM_EXIT_UNKNOWN;

	ret = run_until_user_is_needed(vcpu);
	tracer_settle(vcpu);

	if (run->exit_reason == KVM_EXIT_SHUTDOWN)
		crash_hold(vcpu);
	if (ret == -EINTR)
		run->exit_reason = KVM_EXIT_INTR;
	run->if_flag = !!(vcpu->rflags & X86_EFLAGS_IF);
	run->ready_for_interrupt_injection = inject_ready_for_user(vcpu);
	run->cr8 = apic_get_cr8(&vcpu->apic);
	run->apic_base = vcpu->apic.base;
	return ret;
}
