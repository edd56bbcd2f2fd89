// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/step.h"

#include <linux/slab.h>
#include <linux/sched.h>
#include <asm/debugreg.h>
#include <asm/trapnr.h>

#include "vmm/cr.h"

#define DR7_CONDITION_BITS(slot) (0xfUL << (DR_CONTROL_SHIFT + DR_CONTROL_SIZE * (slot)))

struct position {
	u64 ip;
	enum code_mode mode;
};

static struct position position_of(const struct vcpu *vcpu)
{
	enum code_mode mode = guest_mode(vcpu);

	return (struct position){ linear_address(SEG_CS, vcpu->rip, mode), mode };
}

int step_create(struct vcpu *vcpu, struct pt_stream *stream)
{
	vcpu->stepper = kvzalloc(sizeof(*vcpu->stepper), GFP_KERNEL_ACCOUNT);
	if (!vcpu->stepper) {
		stream_stop(stream);
		return -ENOMEM;
	}
	vcpu->stepper->stream = stream;
	return 0;
}

void step_free(struct vcpu *vcpu)
{
	if (vcpu->stepper)
		stream_stop(vcpu->stepper->stream);
	kvfree(vcpu->stepper);
	vcpu->stepper = NULL;
}

bool step_wait(struct vcpu *vcpu)
{
	if (!stream_wait(vcpu->stepper->stream))
		step_free(vcpu);
	return step_active(vcpu);
}

static void arm_breakpoint(const struct vcpu *vcpu, const struct plan *plan)
{
	native_set_debugreg(plan->slot, plan->end);
	vmwrite(GUEST_DR7,
		(vcpu->debug.dr7 & ~DR7_CONDITION_BITS(plan->slot)) | DR7_ENABLE_BITS(plan->slot));
}

static void disarm_breakpoint(const struct vcpu *vcpu, const struct plan *plan)
{
	if (plan->borrowed)
		native_set_debugreg(plan->slot, vcpu->debug.address[plan->slot]);
	vmwrite(GUEST_DR7, vcpu->debug.dr7);
}

/*
 * An entry with TF in a shadow must have a trap pending. Only the shadow of MOV SS holds that back
 * until the instruction has run, so it stands in for that of STI.
 */
static void arm_trap(struct vcpu *vcpu, struct stepper *stepper)
{
	stepper->own_trap = !(vcpu->rflags & X86_EFLAGS_TF);
	if (!stepper->own_trap)
		return;
	vcpu->rflags |= X86_EFLAGS_TF;
	stepper->blocking = vcpu->blocking & SHADOWS;
	if (stepper->blocking)
		vcpu->blocking = (vcpu->blocking & ~SHADOWS) | GUEST_INTR_STATE_MOV_SS;
}

static void disarm_trap(struct vcpu *vcpu, const struct stepper *stepper, bool trapped, bool moved)
{
	if (!stepper->own_trap)
		return;
	if (!trapped || !stepper->plan.loads_flags)
		vcpu->rflags &= ~X86_EFLAGS_TF;
	if (!trapped && !moved)
		vcpu->blocking = (vcpu->blocking & ~SHADOWS) | stepper->blocking;
	inject_set_pending_step(false);
}

static void arm(struct vcpu *vcpu, struct stepper *stepper)
{
	switch (stepper->plan.stop) {
	case STOP_BREAKPOINT:
		arm_breakpoint(vcpu, &stepper->plan);
		break;
	case STOP_TRAP:
		arm_trap(vcpu, stepper);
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

static void disarm(struct vcpu *vcpu, const struct stepper *stepper, bool trapped, bool moved)
{
	switch (stepper->plan.stop) {
	case STOP_BREAKPOINT:
		disarm_breakpoint(vcpu, &stepper->plan);
		break;
	case STOP_TRAP:
		disarm_trap(vcpu, stepper, trapped, moved);
		break;
	case STOP_INT:
		vmwrite(GUEST_IDTR_LIMIT, stepper->idt_limit);
		break;
	case STOP_TIMER:
		vmwrite(VMX_PREEMPTION_TIMER_VALUE, vmx_config.run_limit);
		break;
	}
}

bool step_enter(struct vcpu *vcpu)
{
	struct stepper *stepper = vcpu->stepper;
	struct pt_stream *stream = stepper->stream;
	struct code_reader reader;

	raw_spin_lock(&stream->lock);
	if (!stream_has_room(stream)) {
		raw_spin_unlock(&stream->lock);
		return false;
	}

	reader.mode = guest_mode(vcpu);
	if (vcpu->events.info) {
		stepper->plan.stop = STOP_TIMER;
	} else {
		reader.pages = stepper->pages;
		reader.stream = stream;
		reader.privilege = guest_cpl() == 3 ? WALK_USER : 0;
		reader.live = NULL;
		cr_get_paging(vcpu, &vcpu->vm->memory.resident, &reader.paging);
		plan_make(&stepper->plan, vcpu, &reader);
	}
	stepper->start = linear_address(SEG_CS, vcpu->rip, reader.mode);
	soft_seek(&stream->soft, stepper->start, reader.mode);
	raw_spin_unlock(&stream->lock);

	arm(vcpu, stepper);
	return true;
}

static void lose(struct stepper *stepper)
{
	stepper->knows_upcoming = false;
	if (stepper->stream->soft.enabled)
		stepper->stream->gaps++;
	soft_lose(&stepper->stream->soft);
}

static void retire_upcoming(struct stepper *stepper, struct position now)
{
	struct soft_unit *soft = &stepper->stream->soft;

	if (!stepper->knows_upcoming || stepper->upcoming.ip != soft->ip) {
		lose(stepper);
		return;
	}
	soft_retire(soft, &stepper->upcoming, now.ip, now.mode);
	stepper->knows_upcoming = false;
}

void step_emulated(struct vcpu *vcpu)
{
	struct stepper *stepper = vcpu->stepper;
	unsigned long flags;

	raw_spin_lock_irqsave(&stepper->stream->lock, flags);
	retire_upcoming(stepper, position_of(vcpu));
	raw_spin_unlock_irqrestore(&stepper->stream->lock, flags);
}

static void account_event(struct vcpu *vcpu, struct stepper *stepper, struct position now)
{
	if ((vcpu->exit.cut_short & VECTORING_INFO_VALID_MASK) ||
	    vcpu->exit.reason == EXIT_REASON_TRIPLE_FAULT)
		return;
	if (event_is_instruction(vcpu->events.info))
		retire_upcoming(stepper, now);
	else
		soft_event(&stepper->stream->soft, now.ip, now.mode);
	stepper->knows_upcoming = false;
}

/* How many of the plan's instructions completed, or -1 if the guest is not where it can be. */
static int progress(const struct plan *plan, u64 ip, bool trapped)
{
	if (plan->stop == STOP_TRAP && trapped && !plan->blind) {
		const struct flow_insn *last = &plan->insns[plan->count - 1];

		/* A repeated string instruction traps after each round. */
		return (int)plan->count - (last->ip == ip && last->kind == BRANCH_NONE);
	}
	if ((plan->stop == STOP_BREAKPOINT || (plan->blind && !trapped)) && ip == plan->end)
		return (int)plan->count;
	for (unsigned int i = 0; i < plan->count && !(plan->blind && trapped); i++)
		if (plan->insns[i].ip == ip)
			return (int)i;
	return -1;
}

static void account_plan(struct vcpu *vcpu, struct stepper *stepper, struct position now,
			 bool trapped)
{
	struct soft_unit *soft = &stepper->stream->soft;
	const struct plan *plan = &stepper->plan;
	int done = progress(plan, now.ip, trapped);
	unsigned int known = done < 0 ? plan->count : min(done + 1U, plan->count);
	bool intact = plan_intact(plan, known, &vcpu->vm->memory.resident);

	if (!intact)
		plan->home->rewrites_itself = true;
	if (done < 0 || !intact) {
		lose(stepper);
		return;
	}

	for (int i = 0; i + 1 < done; i++)
		soft_retire(soft, &plan->insns[i], plan->insns[i + 1].ip, soft->mode);
	if (done)
		soft_retire(soft, &plan->insns[done - 1], now.ip, now.mode);
	stepper->knows_upcoming = (unsigned int)done < plan->count;
	if (stepper->knows_upcoming)
		stepper->upcoming = plan->insns[done];
}

/* Takes the stepper's part out of a #DB. Returns whether anything is left for the guest. */
static bool debug_is_guests(struct vcpu *vcpu, const struct stepper *stepper)
{
	const struct plan *plan = &stepper->plan;
	u64 *conditions = &vcpu->exit.qualification;

	/* The CPU may also report breakpoints that are not enabled, and those hold our addresses. */
	for (unsigned int slot = 0; slot < BREAKPOINTS; slot++)
		if (!(vcpu->debug.dr7 & DR7_ENABLE_BITS(slot)))
			*conditions &= ~BIT_ULL(slot);
	if (plan->stop == STOP_BREAKPOINT)
		*conditions &= ~BIT_ULL(plan->slot);
	if (plan->stop == STOP_TRAP && stepper->own_trap)
		*conditions &= ~DR_STEP;
	return *conditions & (DR_TRAP_BITS | DR_STEP);
}

static enum step_verdict judge(struct vcpu *vcpu, const struct stepper *stepper)
{
	const struct exit_info *exit = &vcpu->exit;
	u8 vector = exit->interruption & INTR_INFO_VECTOR_MASK;

	if (exit->reason == EXIT_REASON_PREEMPTION_TIMER && stepper->plan.stop == STOP_TIMER)
		return STEP_OWN_EXIT;
	if (exit->reason == EXIT_REASON_DR_ACCESS && !(vcpu->intercepts & PTV_INTERCEPT_DR))
		return STEP_QUIET_EXIT;
	if (!exit->interruption || event_type(exit->interruption) == INTR_TYPE_NMI_INTR)
		return STEP_GUEST_EXIT;

	if (exit_is_exception(exit, X86_TRAP_DB))
		return debug_is_guests(vcpu, stepper) ? STEP_GUEST_EXIT : STEP_OWN_EXIT;
	/* The INT is delivered again as an event that was cut short. Our fault must leave no RF. */
	if (stepper->plan.stop == STOP_INT && exit_is_exception(exit, X86_TRAP_GP) &&
	    (exit->cut_short & VECTORING_INFO_VALID_MASK)) {
		vcpu->rflags &= ~X86_EFLAGS_RF;
		return STEP_OWN_EXIT;
	}
	if ((vcpu->intercepts & PTV_INTERCEPT_FAULTS) || (BIT(vector) & ALWAYS_INTERCEPTED))
		return STEP_GUEST_EXIT;
	return STEP_QUIET_EXIT;
}

enum step_verdict step_exit(struct vcpu *vcpu, bool entered)
{
	struct stepper *stepper = vcpu->stepper;
	struct position now = position_of(vcpu);
	bool trapped =
		exit_is_exception(&vcpu->exit, X86_TRAP_DB) && (vcpu->exit.qualification & DR_STEP);
	enum step_verdict verdict;

	disarm(vcpu, stepper, trapped, now.ip != stepper->start);
	if (!entered)
		return STEP_GUEST_EXIT;
	verdict = judge(vcpu, stepper);

	raw_spin_lock(&stepper->stream->lock);
	if (stepper->plan.stop == STOP_TIMER)
		account_event(vcpu, stepper, now);
	else
		account_plan(vcpu, stepper, now, trapped);
	stepper->stream->stops += verdict != STEP_GUEST_EXIT;
	raw_spin_unlock(&stepper->stream->lock);
	return verdict;
}
