// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flow/step.h"

#include "vmm/vmx/guest_cr.h"

#define DR7_CONDITION_BITS(slot) (0xfUL << (DR_CONTROL_SHIFT + DR_CONTROL_SIZE * (slot)))

#define for_each_unit(unit, orders) \
	for (struct soft_unit *const *next_ = (orders)->units; ((unit) = *next_); next_++)

struct guest_place step_place(struct vcpu_vmx *vmx)
{
	enum code_mode mode = guest_mode(&vmx->vmcs);

	return (struct guest_place){
		.ip = linear_address(&vmx->vmcs, SEG_CS, vmx->regs.rip, mode),
		.cr3 = vmcs_read(&vmx->vmcs, GUEST_CR3),
		.mode = mode,
		.user = guest_cpl(&vmx->vmcs),
		.pae = cr_is_pae_paging(&vmx->vmcs),
	};
}

static void arm_breakpoint(struct vcpu_vmx *vmx, const struct plan *plan)
{
	native_set_debugreg(plan->slot, plan->end);
	vmwrite(GUEST_DR7,
		(vmx->debug.dr7 & ~DR7_CONDITION_BITS(plan->slot)) | DR7_ENABLE_BITS(plan->slot));
}

static void disarm_breakpoint(struct vcpu_vmx *vmx, const struct plan *plan)
{
	if (plan->borrowed)
		native_set_debugreg(plan->slot, vmx->debug.address[plan->slot]);
	vmwrite(GUEST_DR7, vmx->debug.dr7);
}

/*
 * An entry with TF in a shadow must have a trap pending. Only the shadow of MOV SS holds that back
 * until the instruction has run, so it stands in for that of STI.
 */
static void arm_trap(struct vcpu_vmx *vmx, struct stepper *stepper)
{
	stepper->own_trap = !(vmx->regs.rflags & X86_EFLAGS_TF);
	if (!stepper->own_trap)
		return;
	vmx->regs.rflags |= X86_EFLAGS_TF;
	stepper->interruptibility = vmx->regs.interruptibility & SHADOWS;
	if (stepper->interruptibility)
		vmx->regs.interruptibility =
			(vmx->regs.interruptibility & ~SHADOWS) | GUEST_INTR_STATE_MOV_SS;
}

static void disarm_trap(struct vcpu_vmx *vmx, const struct stepper *stepper, bool trapped,
			bool moved)
{
	if (!stepper->own_trap)
		return;
	if (!trapped || !stepper->plan.loads_flags)
		vmx->regs.rflags &= ~X86_EFLAGS_TF;
	if (!trapped && !moved)
		vmx->regs.interruptibility =
			(vmx->regs.interruptibility & ~SHADOWS) | stepper->interruptibility;
	vmcs_set_pending_step(&vmx->vmcs, false);
}

static void arm(struct vcpu_vmx *vmx, struct stepper *stepper)
{
	vmwrite(EXCEPTION_BITMAP, U32_MAX);
	switch (stepper->plan.stop) {
	case STOP_BREAKPOINT:
		arm_breakpoint(vmx, &stepper->plan);
		break;
	case STOP_TRAP:
		arm_trap(vmx, stepper);
		break;
	case STOP_INT:
		stepper->idt_limit = vmread(GUEST_IDTR_LIMIT);
		vmwrite(GUEST_IDTR_LIMIT, 0);
		break;
	case STOP_TIMER:
		vmwrite(VMX_PREEMPTION_TIMER_VALUE, 0);
		break;
	}
}

static void disarm(struct vcpu_vmx *vmx, const struct stepper *stepper, bool trapped, bool moved)
{
	vmwrite(EXCEPTION_BITMAP, intercepted_exceptions(&vmx->intercepts));
	switch (stepper->plan.stop) {
	case STOP_BREAKPOINT:
		disarm_breakpoint(vmx, &stepper->plan);
		break;
	case STOP_TRAP:
		disarm_trap(vmx, stepper, trapped, moved);
		break;
	case STOP_INT:
		vmwrite(GUEST_IDTR_LIMIT, stepper->idt_limit);
		break;
	case STOP_TIMER:
		vmwrite(VMX_PREEMPTION_TIMER_VALUE, vmx_config.run_limit);
		break;
	}
}

static void keep_time(struct stepper *stepper, struct vcpu_vmx *vmx)
{
	struct soft_unit *unit;

	stepper->timed = false;
	for_each_unit(unit, &stepper->orders) {
		if (unit->regs.ctl & PT_CTL_TSC_EN) {
			unit->tsc = guest_tsc(vmx);
			stepper->timed = true;
		}
	}
}

static void seek(struct stepper *stepper, struct vcpu_vmx *vmx)
{
	struct soft_unit *unit;

	keep_time(stepper, vmx);
	for_each_unit(unit, &stepper->orders)
		soft_seek(unit, &stepper->place);
}

static __always_inline void retire(struct stepper *stepper, const struct flow_insn *insn,
				   const struct guest_place *next)
{
	struct soft_unit *unit;

	for_each_unit(unit, &stepper->orders)
		soft_retire(unit, insn, next);
}

/* Within a plan, nothing but the address changes. */
static __always_inline void retire_within(struct stepper *stepper, const struct flow_insn *insn,
					  u64 next)
{
	stepper->place.ip = next;
	retire(stepper, insn, &stepper->place);
}

static void lose(struct stepper *stepper)
{
	struct soft_unit *unit;

	stepper->knows_upcoming = false;
	for_each_unit(unit, &stepper->orders)
		soft_lose(unit);
}

static __always_inline void retire_branch_before(struct stepper *stepper, struct vcpu_vmx *vmx)
{
	if (stepper->plan.emulated)
		retire_within(stepper, &stepper->plan.branch,
			      code_linear(&stepper->planner.reader, vmx->regs.rip));
}

void step_enter(struct stepper *stepper, struct vcpu_vmx *vmx, const struct guest_place *place)
{
	struct plan *plan = &stepper->plan;

	stepper->place = *place;
	if (vmx->events.info) {
		plan->stop = STOP_TIMER;
		plan->emulated = plan->plain = false;
	} else {
		plan_make(plan, &stepper->planner, vmx, place, &stepper->orders);
	}
	seek(stepper, vmx);
	retire_branch_before(stepper, vmx);
	arm(vmx, stepper);
}

static void retire_upcoming(struct stepper *stepper, const struct guest_place *next)
{
	if (stepper->knows_upcoming && stepper->upcoming.ip == stepper->place.ip)
		retire(stepper, &stepper->upcoming, next);
	else
		lose(stepper);
	stepper->knows_upcoming = false;
}

void step_emulated(struct stepper *stepper, struct vcpu_vmx *vmx)
{
	stepper->emulated = true;
	stepper->after_emulation = step_place(vmx);
}

void step_settle(struct stepper *stepper, struct vcpu_vmx *vmx)
{
	if (!stepper->emulated)
		return;
	stepper->emulated = false;
	seek(stepper, vmx);
	retire_upcoming(stepper, &stepper->after_emulation);
}

static void account_event(struct vcpu_vmx *vmx, struct stepper *stepper,
			  const struct guest_place *now)
{
	struct soft_unit *unit;

	if ((vmx->exit.idt_vectoring & VECTORING_INFO_VALID_MASK) ||
	    vmx->exit.reason == EXIT_REASON_TRIPLE_FAULT)
		return;
	/* An INT that ran unstepped is not known, and is outside every trace. */
	if (event_is_instruction(vmx->events.info) && stepper->knows_upcoming &&
	    stepper->upcoming.ip == stepper->place.ip) {
		retire_upcoming(stepper, now);
		return;
	}
	for_each_unit(unit, &stepper->orders)
		soft_event(unit, now);
	stepper->knows_upcoming = false;
}

/* How many of the plan's instructions completed, or -1 if the guest is not where it can be. */
static int progress(const struct plan *plan, u64 ip, bool trapped)
{
	unsigned int count = plan_count(plan);

	if (plan->stop == STOP_TRAP && trapped && !plan->blind) {
		const struct flow_insn *last = plan_insn(plan, count - 1);

		/* A repeated string instruction traps after each round. */
		return (int)count - (last->ip == ip && last->kind == BRANCH_NONE);
	}
	if ((plan->stop == STOP_BREAKPOINT || (plan->blind && !trapped)) && ip == plan->end)
		return (int)count;
	for (unsigned int i = 0; i < count && !(plan->blind && trapped); i++)
		if (plan_insn(plan, i)->ip == ip)
			return (int)i;
	return -1;
}

/* The first done of the plan's instructions, one by one. */
static noinline void retire_each(struct stepper *stepper, unsigned int done,
				 const struct guest_place *now)
{
	const struct plan *plan = &stepper->plan;

	for (unsigned int i = 0; i + 1 < done; i++)
		retire_within(stepper, plan_insn(plan, i), plan_insn(plan, i + 1)->ip);
	if (done)
		retire(stepper, plan_insn(plan, done - 1), now);
}

/* All of a plain plan. It leaves the guest's place at the end. */
static __always_inline void retire_all(struct stepper *stepper)
{
	const struct plan *plan = &stepper->plan;
	const struct block *block = plan->block;
	struct soft_unit *unit;

	if (plan->lead_count)
		retire_within(stepper, plan->lead, block ? block->start : plan->end);
	stepper->place.ip = plan->end;
	if (block && block->count)
		for_each_unit(unit, &stepper->orders)
			soft_retire_run(unit, block->insns, block->count, block->turns,
					&stepper->place);
}

static void account_plan(struct vcpu_vmx *vmx, struct stepper *stepper,
			 const struct guest_place *now, bool trapped)
{
	const struct plan *plan = &stepper->plan;
	unsigned int count = plan_count(plan);
	int done = progress(plan, now->ip, trapped);
	bool intact = plan_intact(plan, done < 0 ? count : min(done + 1U, count));

	if (!intact) {
		plan->home->rewrites_itself = true;
		plan->home->version++;
	}
	if (done < 0 || !intact) {
		lose(stepper);
		return;
	}

	retire_each(stepper, done, now);
	stepper->knows_upcoming = (unsigned int)done < count;
	if (stepper->knows_upcoming)
		stepper->upcoming = *plan_insn(plan, done);
	if (irq_throttle_advance(stepper->throttle, done + plan->emulated,
				 trapped && plan->returns))
		vcpu_kick(vmx);
}

/* Takes the stepper's part out of a #DB. Returns whether anything is left for the guest. */
static bool debug_is_guests(struct vcpu_vmx *vmx, const struct stepper *stepper)
{
	const struct plan *plan = &stepper->plan;
	u64 *conditions = &vmx->exit.qualification;

	/* The CPU may also report breakpoints that are not enabled, and those hold our addresses. */
	for (unsigned int slot = 0; slot < BREAKPOINTS; slot++)
		if (!(vmx->debug.dr7 & DR7_ENABLE_BITS(slot)))
			*conditions &= ~BIT_ULL(slot);
	if (plan->stop == STOP_BREAKPOINT)
		*conditions &= ~BIT_ULL(plan->slot);
	if (plan->stop == STOP_TRAP && stepper->own_trap)
		*conditions &= ~DR_STEP;
	return *conditions & (DR_TRAP_BITS | DR_STEP);
}

static bool is_own_exit(struct vcpu_vmx *vmx, const struct stepper *stepper)
{
	const struct exit_info *exit = &vmx->exit;

	if (exit_is_exception(exit, X86_TRAP_DB))
		return !debug_is_guests(vmx, stepper);
	/* The IDT-vectoring field makes the next entry deliver the INT. Our #GP must leave no RF. */
	if (stepper->plan.stop == STOP_INT && exit_is_exception(exit, X86_TRAP_GP) &&
	    (exit->idt_vectoring & VECTORING_INFO_VALID_MASK)) {
		vmx->regs.rflags &= ~X86_EFLAGS_RF;
		return true;
	}
	return stepper->plan.stop == STOP_TIMER && exit->reason == EXIT_REASON_PREEMPTION_TIMER;
}

bool step_exit(struct stepper *stepper, struct vcpu_vmx *vmx, bool entered)
{
	struct guest_place now = step_place(vmx);
	bool trapped =
		exit_is_exception(&vmx->exit, X86_TRAP_DB) && (vmx->exit.qualification & DR_STEP);

	disarm(vmx, stepper, trapped, now.ip != stepper->place.ip);
	if (!entered)
		return false;

	if (stepper->plan.stop == STOP_TIMER)
		account_event(vmx, stepper, &now);
	else
		account_plan(vmx, stepper, &now, trapped);
	stepper->place = now;
	return is_own_exit(vmx, stepper);
}

static __always_inline bool ran_to_breakpoint(const struct stepper *stepper, struct vcpu_vmx *vmx)
{
	const struct plan *plan = &stepper->plan;

	/* With may_emulate, the guest has no breakpoints of its own, so the #DB is ours. */
	return plan->plain && stepper->planner.may_emulate &&
	       exit_is_exception(&vmx->exit, X86_TRAP_DB) && !(vmx->exit.qualification & DR_STEP) &&
	       !(vmx->regs.rflags & X86_EFLAGS_TF) &&
	       code_linear(&stepper->planner.reader, vmx->regs.rip) == plan->end;
}

bool step_on(struct stepper *stepper, struct vcpu_vmx *vmx)
{
	struct plan *plan = &stepper->plan;
	struct irq_throttle *throttle = stepper->throttle;

	/* Once code was recorded, the tracer must see whether there is room for more. */
	if (!ran_to_breakpoint(stepper, vmx) || stepper->planner.reader.recorded ||
	    !plan_unchanged(plan))
		return false;

	if (stepper->timed)
		keep_time(stepper, vmx);
	retire_all(stepper);
	stepper->knows_upcoming = false;
	if (unlikely(throttle->debt) &&
	    irq_throttle_advance(throttle, plan_count(plan) + plan->emulated, false))
		vcpu_kick(vmx);

	plan_next(plan, &stepper->planner, vmx);
	if (unlikely(stepper->planner.reader.recorded))
		seek(stepper, vmx);
	retire_branch_before(stepper, vmx);
	if (likely(plan->stop == STOP_BREAKPOINT)) {
		native_set_debugreg(plan->slot, plan->end);
	} else {
		vmwrite(GUEST_DR7, vmx->debug.dr7);
		arm(vmx, stepper);
	}
	return true;
}
