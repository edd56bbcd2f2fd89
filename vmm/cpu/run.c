// SPDX-License-Identifier: GPL-2.0-only
/* KVM_RUN: what a vCPU does between guest loops, until user space is needed. */
#include <linux/sched/signal.h>
#include <asm/fpu/api.h>

#include "compat.h"
#include "vmm/session/session.h"
#include "vmm/kvm/vcpu_state.h"
#include "vmm/cpu/vcpu.h"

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

	cond_resched();
	follow_sessions(vcpu);
	if (signal_pending(current))
		return -EINTR;
	if (READ_ONCE(vcpu->kicked) || vcpu->mp_state != KVM_MP_STATE_RUNNABLE)
		take_requests(vcpu);

	if (vcpu->guest_debug.stopped)
		return guest_debug_report(vcpu);
	if (vcpu->apic.level_eoi) {
		run->eoi.vector = vcpu->apic.level_eoi;
		vcpu->apic.level_eoi = 0;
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
	if (unlikely(vcpu->logs.own.must_wait))
		return vcpu_log_wait(vcpu) ?: RESUME_GUEST;
	return guest_loop_run(vcpu);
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
	if (vcpu->tracer.stepper)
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
