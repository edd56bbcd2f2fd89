// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/cpu/inject.h"

#include <linux/sched.h>
#include <asm/debugreg.h>
#include <asm/trapnr.h>

#include "vmm/cpu/vcpu.h"

#define CONTRIBUTORY                                                                 \
	(BIT(X86_TRAP_DE) | BIT(X86_TRAP_TS) | BIT(X86_TRAP_NP) | BIT(X86_TRAP_SS) | \
	 BIT(X86_TRAP_GP))
#define HAS_ERROR_CODE                                                              \
	((CONTRIBUTORY & ~BIT(X86_TRAP_DE)) | BIT(X86_TRAP_DF) | BIT(X86_TRAP_PF) | \
	 BIT(X86_TRAP_AC))

/* SDM, "Conditions for Generating a Double Fault". Returns the vector to deliver, or -1. */
static int escalate(u32 first_info, u8 second)
{
	u8 first = first_info & INTR_INFO_VECTOR_MASK;

	if (!first_info || event_type(first_info) != INTR_TYPE_HARD_EXCEPTION ||
	    !(BIT(second) & (CONTRIBUTORY | BIT(X86_TRAP_PF))))
		return second;
	if (first == X86_TRAP_DF)
		return -1;
	if (first == X86_TRAP_PF || ((BIT(first) & CONTRIBUTORY) && second != X86_TRAP_PF))
		return X86_TRAP_DF;
	return second;
}

int inject_exception(struct vcpu *vcpu, u8 vector, u32 error)
{
	struct vcpu_events *events = &vcpu->events;
	int outcome = escalate(events->info, vector);

	if (outcome < 0) {
		events->info = 0;
		events->shutdown = true;
		vcpu_kick(vcpu);
		return RESUME_GUEST;
	}

	events->info = INTR_INFO_VALID_MASK | INTR_TYPE_HARD_EXCEPTION | outcome;
	events->error = 0;
	if ((BIT(outcome) & HAS_ERROR_CODE) && (vmread(GUEST_CR0) & X86_CR0_PE)) {
		events->info |= INTR_INFO_DELIVER_CODE_MASK;
		events->error = outcome == vector ? (u16)error : 0;
	}
	/* Injection pushes the flags as they are, and a fault's frame has RF set. */
	if (outcome != X86_TRAP_DB && outcome != X86_TRAP_DF)
		vcpu->rflags |= X86_EFLAGS_RF;
	vcpu_log(vcpu, INJ_EXCEPTION, outcome, events->error);
	return RESUME_GUEST;
}

int inject_page_fault(struct vcpu *vcpu, u64 address, u32 error)
{
	vcpu->cr2 = address;
	return inject_exception(vcpu, X86_TRAP_PF, error);
}

int inject_gp(struct vcpu *vcpu)
{
	return inject_exception(vcpu, X86_TRAP_GP, 0);
}

int inject_reflect(struct vcpu *vcpu)
{
	const struct exit_info *exit = &vcpu->exit;
	u8 vector = exit->intr_info & INTR_INFO_VECTOR_MASK;
	u32 error = 0;

	if (exit->intr_info & INTR_INFO_DELIVER_CODE_MASK)
		error = vmread(VM_EXIT_INTR_ERROR_CODE);
	if (vector == X86_TRAP_PF) {
		vcpu_log(vcpu, PAGE_FAULT, error, LOG_64(exit->qualification));
		return inject_page_fault(vcpu, exit->qualification, error);
	}
	vcpu_log(vcpu, EXCEPTION, vector, error);

	if (event_is_instruction(exit->intr_info)) {
		vcpu->events.info = exit->intr_info & EVENT_IDENTITY;
		vcpu->events.length = vmread(VM_EXIT_INSTRUCTION_LEN);
		vcpu_log(vcpu, INJ_EXCEPTION, vector, 0);
		return RESUME_GUEST;
	}
	if (vector == X86_TRAP_DB)
		return debug_raise(vcpu, exit->qualification);
	return inject_exception(vcpu, vector, error);
}

void inject_request_nmi(struct vcpu *vcpu)
{
	WRITE_ONCE(vcpu->events.nmi, true);
	vcpu_kick(vcpu);
}

int inject_user_interrupt(struct vcpu *vcpu, u32 vector)
{
	if (vector > U8_MAX)
		return -EINVAL;
	if (vcpu->events.user_pending && vcpu->vm->has_apics)
		return -EEXIST;
	vcpu->events.user_vector = vector;
	vcpu->events.user_pending = true;
	return 0;
}

static bool takes_interrupts(const struct vcpu *vcpu)
{
	return (vcpu->rflags & X86_EFLAGS_IF) && !(vcpu->interruptibility & SHADOWS) &&
	       !vcpu->events.info;
}

static bool takes_nmi(const struct vcpu *vcpu)
{
	return !(vcpu->interruptibility & (SHADOWS | GUEST_INTR_STATE_NMI)) && !vcpu->events.info;
}

static bool user_has_a_turn(struct vcpu *vcpu)
{
	return !vcpu->events.user_pending && apic_accepts_pic(&vcpu->apic);
}

bool inject_ready_for_user(struct vcpu *vcpu)
{
	return takes_interrupts(vcpu) && user_has_a_turn(vcpu);
}

static bool user_interrupt_waits(struct vcpu *vcpu)
{
	return vcpu->events.user_pending && apic_accepts_pic(&vcpu->apic);
}

int inject_waiting_vector(struct vcpu *vcpu)
{
	return user_interrupt_waits(vcpu) ? vcpu->events.user_vector :
					    apic_next_vector(&vcpu->apic);
}

bool inject_would_wake(struct vcpu *vcpu)
{
	return vcpu->events.info || (READ_ONCE(vcpu->events.nmi) && takes_nmi(vcpu)) ||
	       (takes_interrupts(vcpu) && inject_waiting_vector(vcpu) >= 0);
}

/* An IPI comes at a moment of the guest's choosing, so it is never throttled. */
static int next_vector(struct vcpu *vcpu)
{
	int vector = inject_waiting_vector(vcpu);

	if (vector >= 0 && vector != (u8)vcpu->apic.icr &&
	    irq_throttle_holds(&vcpu->tracer.throttle, vector))
		return -1;
	return vector;
}

static noinline void choose(struct vcpu *vcpu)
{
	struct vcpu_events *events = &vcpu->events;
	int vector = guest_debug_blocks_interrupts(&vcpu->guest_debug) ? -1 : next_vector(vcpu);

	if (READ_ONCE(events->nmi) && takes_nmi(vcpu)) {
		WRITE_ONCE(events->nmi, false);
		events->info = INTR_INFO_VALID_MASK | INTR_TYPE_NMI_INTR | X86_TRAP_NMI;
		vcpu_log(vcpu, INJ_NMI);
	}
	if (vector >= 0 && takes_interrupts(vcpu)) {
		if (user_interrupt_waits(vcpu))
			events->user_pending = false;
		else
			apic_acknowledge(&vcpu->apic, vector);
		events->info = INTR_INFO_VALID_MASK | INTR_TYPE_EXT_INTR | vector;
		vcpu_log(vcpu, INJ_VIRQ, vector);
		if (vcpu->tracer.engaged)
			irq_throttle_injected(&vcpu->tracer.throttle, vector);
		vector = next_vector(vcpu);
	}

	vmcs_set_primary(&vcpu->controls, CPU_BASED_NMI_WINDOW_EXITING, READ_ONCE(events->nmi));
	vmcs_set_primary(&vcpu->controls, CPU_BASED_INTR_WINDOW_EXITING,
			 vector >= 0 || (events->user_wants_window && user_has_a_turn(vcpu)));
}

void inject_choose(struct vcpu *vcpu)
{
	const struct vcpu_events *events = &vcpu->events;

	vcpu->logs.quiet = false;
	if (apic_has_requests(&vcpu->apic) || READ_ONCE(events->nmi) || events->user_pending ||
	    events->user_wants_window || (vcpu->controls.primary & WINDOWS))
		choose(vcpu);
}

void inject_set_pending_step(bool pending)
{
	vmwrite(GUEST_PENDING_DBG_EXCEPTIONS,
		(vmread(GUEST_PENDING_DBG_EXCEPTIONS) & ~DR_STEP) | (pending ? DR_STEP : 0));
}

void inject_enter(struct vcpu *vcpu)
{
	const struct vcpu_events *events = &vcpu->events;

	/* SDM, "Checks on Guest Non-Register State": in a shadow, BS must agree with TF. */
	if (vcpu->interruptibility & SHADOWS)
		inject_set_pending_step(vcpu->rflags & X86_EFLAGS_TF);

	if (events->info) {
		vmwrite(VM_ENTRY_INTR_INFO_FIELD, events->info);
		vmwrite(VM_ENTRY_EXCEPTION_ERROR_CODE, events->error);
		vmwrite(VM_ENTRY_INSTRUCTION_LEN, events->length);
	}
}

/* Whether the exit hit an IRET that had already ended the blocking of NMIs. */
static bool iret_unblocked_nmi(const struct exit_info *exit)
{
	if (exit->reason == EXIT_REASON_EPT_VIOLATION)
		return exit->qualification & INTR_INFO_UNBLOCK_NMI;
	return (exit->intr_info & INTR_INFO_UNBLOCK_NMI) &&
	       (exit->intr_info & INTR_INFO_VECTOR_MASK) != X86_TRAP_DF;
}

void inject_exit(struct vcpu *vcpu)
{
	struct vcpu_events *events = &vcpu->events;
	u32 info = vcpu->exit.idt_vectoring;

	/* The instruction starts again, so no step is complete. Bochs leaves one pending. */
	if ((vcpu->rflags & X86_EFLAGS_TF) && (vcpu->exit.reason == EXIT_REASON_EPT_VIOLATION ||
					       vcpu->exit.reason == EXIT_REASON_DR_ACCESS))
		inject_set_pending_step(false);

	if (!(info & VECTORING_INFO_VALID_MASK)) {
		events->info = 0;
		if (iret_unblocked_nmi(&vcpu->exit))
			vcpu->interruptibility |= GUEST_INTR_STATE_NMI;
		return;
	}

	events->info = info & (EVENT_IDENTITY | INTR_INFO_DELIVER_CODE_MASK);
	events->error = (u16)vmread(IDT_VECTORING_ERROR_CODE);
	events->length = vmread(VM_EXIT_INSTRUCTION_LEN);
	if (event_type(info) == INTR_TYPE_NMI_INTR)
		vcpu->interruptibility &= ~GUEST_INTR_STATE_NMI;
	vcpu_log(vcpu, REDELIVER_EVT, info & INTR_INFO_VECTOR_MASK);
}
