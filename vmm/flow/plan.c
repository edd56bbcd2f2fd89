// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flow/plan.h"

#include <linux/mm.h>

#include "vmm/vmx/guest_cr.h"
#include "vmm/x86/alu.h"

#define OP_PUSHF 0x9c
#define OP_POPF 0x9d
#define OP_INT 0xcd
#define OP_IRET 0xcf
#define OP_LOOPNE 0xe0
#define OP_LOOPE 0xe1
#define OP_LOOP 0xe2
#define OP_JCXZ 0xe3
#define OP_SYSCALL OP_0F(0x05)
#define OP_SYSRET OP_0F(0x07)

#define NO_SLOT BREAKPOINTS

static __always_inline bool condition_holds(const struct vcpu_vmx *vmx, const struct x86_insn *insn)
{
	bool zero = vmx->regs.rflags & X86_EFLAGS_ZF;
	u64 count;

	if (likely(insn->opcode < OP_LOOPNE || insn->opcode > OP_JCXZ))
		return alu_condition(insn->opcode & 0xf, vmx->regs.rflags);
	count = vmx->regs.gprs[RCX] & size_mask(insn->address_size);
	if (insn->opcode == OP_JCXZ)
		return !count;
	return count != 1 && (insn->opcode == OP_LOOP || zero == (insn->opcode == OP_LOOPE));
}

/* No check of rights is needed: if the CPU refuses the access, the guest exits. */
static bool peek(struct code_reader *reader, u64 address, unsigned int size, u64 *value)
{
	const struct tlb_entry *page = tlb_find(&reader->tlb, address, reader->privilege);
	unsigned int offset = offset_in_page(address);
	/* The word must not reach past the page, which may be the last of the host's memory. */
	unsigned int start = min_t(unsigned int, offset, PAGE_SIZE - sizeof(*value));

	if (!page || offset + size > PAGE_SIZE)
		return false;
	memcpy(value, page->bytes + start, sizeof(*value));
	*value = *value >> 8 * (offset - start) & size_mask(size);
	return true;
}

static u64 stack_top(const struct vcpu_vmx *vmx, enum code_mode mode)
{
	u64 rsp = vmx->regs.gprs[RSP];

	if (mode == MODE_64)
		return rsp;
	return linear_address(SEG_SS, vmread(GUEST_SS_AR_BYTES) & VMX_AR_DB_MASK ? rsp : (u16)rsp,
			      mode);
}

/* Where the dynamic branch at RIP goes. */
static bool successor(struct code_reader *reader, const struct vcpu_vmx *vmx,
		      const struct dynamic_branch *branch, u64 *rip)
{
	const struct x86_insn *insn = &branch->insn;
	unsigned int size = branch_size(insn, reader->mode);
	u64 offset;

	if (branch->flow.kind == BRANCH_RETURN)
		return peek(reader, stack_top(vmx, reader->mode), size, rip);
	if (branch->flow.kind == BRANCH_COND) {
		*rip = condition_holds(vmx, insn) ? branch->target : branch->behind;
		return true;
	}
	if (!insn->has_memory) {
		*rip = vmx->regs.gprs[insn->rm] & size_mask(size);
		return true;
	}
	offset = x86_operand_offset(insn, vmx->regs.gprs, branch->behind);
	return peek(reader, linear_address(insn->segment, offset, reader->mode), size, rip);
}

static bool event_may_come_first(const struct vcpu_vmx *vmx)
{
	return vmx->controls.primary &
	       (vmx->regs.rflags & X86_EFLAGS_IF ? WINDOWS : CPU_BASED_NMI_WINDOW_EXITING);
}

/*
 * Executing a conditional branch here lets a loop's next breakpoint be the same branch. It needs
 * a branch that would neither fault, trap, set an accessed bit nor let an interrupt in first. Its
 * page is open.
 */
static __always_inline bool take_branch(struct plan *plan, const struct planner *planner,
					struct vcpu_vmx *vmx, const struct dynamic_branch *branch)
{
	const struct x86_insn *insn = &branch->insn;
	u64 target;

	if (branch->flow.kind != BRANCH_COND || !planner->may_emulate || insn->lock ||
	    !planner->reader.marked || event_may_come_first(vmx))
		return false;
	target = condition_holds(vmx, insn) ? branch->target : branch->behind;
	if (planner->reader.mode == MODE_64 ? !is_canonical(target) :
					      max(target, branch->behind) > vmread(GUEST_CS_LIMIT))
		return false;

	if (unlikely(insn->opcode >= OP_LOOPNE && insn->opcode <= OP_LOOP))
		gpr_store(&vmx->regs.gprs[RCX], insn->address_size, vmx->regs.gprs[RCX] - 1);
	regs_advance(&vmx->regs, target);
	plan->emulated = true;
	plan->branch = branch->flow;
	return true;
}

static __always_inline void add_block(struct plan *plan, const struct code_reader *reader,
				      const struct block *block)
{
	plan->block = block;
	plan->home = reader->copy;
	plan->live = reader->live;
	plan->end = block->end;
	plan->plain = block->plain;
}

/* The CPU executes the dynamic branch, and goes on through the block where it leads. */
static bool plan_dynamic_branch(struct plan *plan, struct planner *planner,
				const struct vcpu_vmx *vmx, const struct dynamic_branch *branch)
{
	struct code_reader *reader = &planner->reader;
	const struct block *block;
	u64 rip;

	if (!successor(reader, vmx, branch, &rip))
		return false;
	plan->lead[0] = branch->flow;
	plan->lead_count = 1;
	plan->block = NULL;
	plan->end = code_linear(reader, rip);
	plan->plain = true;

	block = block_at(planner->blocks, reader, rip);
	if (block && !block->alone && block->end != plan->lead[0].ip)
		add_block(plan, reader, block);
	return plan->end != plan->lead[0].ip;
}

/* From RIP, which is the start of block, unless that is NULL. False if there can be no breakpoint. */
static __always_inline bool plan_block(struct plan *plan, struct planner *planner,
				       const struct vcpu_vmx *vmx, const struct block *block)
{
	if (!block)
		return false;
	if (!block->count)
		return block->has_branch && plan_dynamic_branch(plan, planner, vmx, &block->branch);
	plan->lead_count = 0;
	add_block(plan, &planner->reader, block);
	return true;
}

/* The same from the dynamic branch at the end of a block that has just been found unchanged. */
static __always_inline bool plan_behind(struct plan *plan, struct planner *planner,
					struct vcpu_vmx *vmx, const struct block *block)
{
	if (!take_branch(plan, planner, vmx, &block->branch))
		return plan_dynamic_branch(plan, planner, vmx, &block->branch);
	if (block->start != code_linear(&planner->reader, vmx->regs.rip))
		block = block_at(planner->blocks, &planner->reader, vmx->regs.rip);
	return plan_block(plan, planner, vmx, block);
}

static unsigned int free_slot(const struct debug_regs *debug)
{
	unsigned int slot = 0;

	while (slot < NO_SLOT && (debug->dr7 & DR7_ENABLE_BITS(slot)))
		slot++;
	return slot;
}

/* A breakpoint of the guest's that neither the instruction at ip nor its push can hit. */
static unsigned int idle_slot(const struct vcpu_vmx *vmx, enum code_mode mode, u64 ip)
{
	const u64 reach = 16;
	u64 stack = stack_top(vmx, mode);

	for (unsigned int slot = 1; slot < BREAKPOINTS; slot++) {
		u64 address = vmx->debug.address[slot];

		if (address != ip && stack - address > reach)
			return slot;
	}
	return 0;
}

/* TF would show in what these save, or be gone before it traps. */
static bool needs_breakpoint(const struct vcpu_vmx *vmx, const struct x86_insn *insn, u64 behind,
			     u64 *end)
{
	switch (insn->opcode) {
	case OP_PUSHF:
		*end = behind;
		return true;
	case OP_SYSCALL:
		*end = vmx->host.guest_msrs[SWAP_LSTAR];
		return true;
	case OP_SYSRET:
		*end = vmx->regs.gprs[RCX] & size_mask(insn->operand_size == 8 ? 8 : 4);
		return true;
	default:
		return false;
	}
}

/* Adds the instruction at end to the plan, and moves end behind it. */
static bool add_lead(struct plan *plan, struct code_reader *reader, struct x86_insn *insn)
{
	plan->blind = !code_fetch(reader, plan->end, insn);
	if (plan->blind)
		return false;
	plan->lead[plan->lead_count++] = flow_of(insn, plan->end);
	plan->end = (plan->end + insn->length) & mode_mask(reader->mode);
	return true;
}

static noinline void plan_step(struct plan *plan, struct code_reader *reader,
			       const struct vcpu_vmx *vmx)
{
	struct x86_insn insn;
	u64 ip;

	plan->stop = STOP_TRAP;
	plan->lead_count = 0;
	plan->block = NULL;
	plan->plain = false;
	plan->end = code_linear(reader, vmx->regs.rip);
	if (!add_lead(plan, reader, &insn) || (loads_ss(&insn) && !add_lead(plan, reader, &insn)))
		return;
	ip = plan->lead[plan->lead_count - 1].ip;
	plan->returns = insn.opcode == OP_IRET;
	plan->loads_flags = plan->returns || insn.opcode == OP_POPF;

	if (insn.opcode == OP_INT) {
		plan->stop = STOP_INT;
	} else if (needs_breakpoint(vmx, &insn, plan->end, &plan->end) && plan->end != ip &&
		   plan->end != plan->lead[0].ip) {
		plan->stop = STOP_BREAKPOINT;
		plan->borrowed = plan->slot == NO_SLOT;
		if (plan->borrowed)
			plan->slot = idle_slot(vmx, reader->mode, ip);
	}
}

static void prepare_reader(struct code_reader *reader, const struct vcpu_vmx *vmx,
			   const struct guest_place *place)
{
	struct guest_memory *memory = vmx->memory;
	struct paging paging;

	reader->mode = place->mode;
	reader->cs_base = segment_base(SEG_CS, place->mode);
	reader->privilege = place->user && guest_cpl() == 3 ? WALK_USER : 0;
	reader->live = NULL;
	reader->recorded = false;
	cr_get_paging(&vmx->regs, &memory->resident, &paging);
	tlb_follow(&reader->tlb, &paging, smp_load_acquire(&memory->generation));
}

void plan_make(struct plan *plan, struct planner *planner, struct vcpu_vmx *vmx,
	       const struct guest_place *place, const struct step_orders *orders)
{
	struct code_reader *reader = &planner->reader;
	const struct block *first = NULL;
	bool planned;

	prepare_reader(reader, vmx, place);
	reader->stream = orders->code_stream;
	planner->may_emulate = orders->may_emulate && !(vmx->debug.dr7 & DR7_ANY_ENABLED);

	plan->stop = STOP_BREAKPOINT;
	plan->slot = free_slot(&vmx->debug);
	plan->emulated = plan->returns = plan->borrowed = plan->blind = plan->loads_flags = false;

	if (!orders->one_insn && plan->slot != NO_SLOT && !(vmx->regs.rflags & X86_EFLAGS_TF))
		first = block_at(planner->blocks, reader, vmx->regs.rip);
	if (first && !first->count && first->has_branch)
		planned = plan_behind(plan, planner, vmx, first);
	else
		planned = plan_block(plan, planner, vmx, first);
	if (!planned)
		plan_step(plan, reader, vmx);
}

void plan_next(struct plan *plan, struct planner *planner, struct vcpu_vmx *vmx)
{
	struct code_reader *reader = &planner->reader;
	const struct block *last = plan->block;
	bool planned;

	plan->emulated = false;
	/* The block may have changed its own page's translation. */
	reader->live = NULL;
	if (last && last->has_branch && code_open(reader, plan->end) && reader->live == plan->live)
		planned = plan_behind(plan, planner, vmx, last);
	else
		planned = plan_block(plan, planner, vmx,
				     block_at(planner->blocks, reader, vmx->regs.rip));
	if (!planned)
		plan_step(plan, reader, vmx);
}

/* The first instruction ran at once, so it may well have changed itself. */
bool plan_intact(const struct plan *plan, unsigned int count)
{
	if (plan_unchanged(plan))
		return true;
	for (unsigned int i = 1; i < count; i++) {
		const struct flow_insn *insn = plan_insn(plan, i);

		if (!code_matches(plan->home, plan->live, offset_in_page(insn->ip), insn->length))
			return false;
	}
	return true;
}
