// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/plan.h"

#include "vmm/alu.h"
#include "vmm/vcpu.h"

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

#define WINDOWS (CPU_BASED_INTR_WINDOW_EXITING | CPU_BASED_NMI_WINDOW_EXITING)
#define NO_SLOT BREAKPOINTS

struct planner {
	struct plan *plan;
	struct vcpu *vcpu;
	struct code_reader *reader;
	enum code_mode mode;
	u64 cs_base;

	/* The instruction in hand. */
	u64 rip;
	struct x86_insn insn;
	struct flow_insn flow;
};

static u64 linear(const struct planner *p, u64 rip)
{
	return (p->cs_base + rip) & mode_mask(p->mode);
}

static bool fetch(struct planner *p, u64 rip)
{
	p->rip = rip;
	p->flow.ip = linear(p, rip);
	if (!code_fetch(p->reader, p->flow.ip, &p->insn))
		return false;
	p->flow.length = p->insn.length;
	p->flow.kind = x86_branch_kind(&p->insn);
	p->flow.displacement = (s32)p->insn.immediate;
	return true;
}

static u64 behind(const struct planner *p)
{
	return (p->rip + p->insn.length) & mode_mask(p->mode);
}

/* In 64-bit code, Intel's near branches ignore the operand size. */
static unsigned int branch_size(const struct planner *p)
{
	return p->mode == MODE_64 ? 8 : p->insn.operand_size;
}

static u64 direct_target(const struct planner *p)
{
	return (behind(p) + p->insn.immediate) & size_mask(branch_size(p));
}

/* Breakpoints and traps skip the instruction behind these. */
static bool loads_ss(const struct x86_insn *insn)
{
	return insn->opcode == 0x17 || (insn->opcode == 0x8e && (insn->reg & 7) == SEG_SS);
}

static bool is_xbegin(const struct x86_insn *insn)
{
	return insn->opcode == 0xc7 && (insn->reg & 7) == 7;
}

/* Looking further would be wrong, since translations change, or wasted, since it always exits. */
static bool ends_plan(const struct x86_insn *insn)
{
	switch (insn->opcode) {
	case OP_0F(0x01): /* INVLPG, LMSW */
	case OP_0F(0x22): /* MOV to CR */
	case OP_0F38(0x82): /* INVPCID */
	case 0xe4 ... 0xe7:
	case 0xec ... 0xef:
	case 0xf4:
	case OP_0F(0x30):
	case OP_0F(0x32):
	case OP_0F(0xa2):
		return true;
	default:
		return false;
	}
}

/* Whether it names a fixed address in its own page, as code that patches itself does. */
static bool may_patch(const struct planner *p)
{
	const struct x86_insn *insn = &p->insn;
	u64 offset;

	if (!insn->has_memory || insn->base < GPR_COUNT || insn->index < GPR_COUNT ||
	    insn->opcode == 0x8b || insn->opcode == 0x8d) /* the commonest that only read */
		return false;
	offset = x86_operand_offset(insn, p->vcpu->gprs, behind(p));
	return !((linear_address(insn->segment, offset, p->mode) ^ p->flow.ip) & PAGE_MASK);
}

static bool condition_holds(const struct planner *p)
{
	u64 count = p->vcpu->gprs[RCX] & size_mask(p->insn.address_size);
	bool zero = p->vcpu->rflags & X86_EFLAGS_ZF;

	switch (p->insn.opcode) {
	case OP_LOOPNE:
		return count != 1 && !zero;
	case OP_LOOPE:
		return count != 1 && zero;
	case OP_LOOP:
		return count != 1;
	case OP_JCXZ:
		return !count;
	default:
		return alu_condition(p->insn.opcode & 0xf, p->vcpu->rflags);
	}
}

/* No check of rights is needed: if the CPU refuses the access, the guest exits. */
static bool peek(const struct planner *p, enum segment_id segment, u64 offset, u64 *value)
{
	const struct paging *paging = &p->reader->paging;
	u64 address = linear_address(segment, offset, p->mode);
	unsigned int size = branch_size(p);
	struct translation found;
	const u8 *bytes;

	if (offset_in_page(address) + size > PAGE_SIZE ||
	    walk_translate(paging, address, p->reader->privilege, WALK_PEEK, &found))
		return false;
	bytes = paging->memory->map(paging->memory, found.address, false);
	if (!bytes)
		return false;
	*value = 0;
	memcpy(value, bytes, min_t(size_t, size, sizeof(*value)));
	return true;
}

static u64 stack_offset(const struct planner *p)
{
	u64 rsp = p->vcpu->gprs[RSP];

	if (p->mode == MODE_64)
		return rsp;
	return vmread(GUEST_SS_AR_BYTES) & VMX_AR_DB_MASK ? (u32)rsp : (u16)rsp;
}

/* Where the instruction in hand goes. Only the first of a plan may depend on the registers. */
static bool successor(const struct planner *p, bool first, u64 *rip)
{
	const struct x86_insn *insn = &p->insn;

	switch (p->flow.kind) {
	case BRANCH_NONE:
		*rip = behind(p);
		return !is_xbegin(insn);
	case BRANCH_JUMP:
	case BRANCH_CALL:
		*rip = direct_target(p);
		return true;
	case BRANCH_COND:
		*rip = first && condition_holds(p) ? direct_target(p) : behind(p);
		return first;
	case BRANCH_RETURN:
		return first && peek(p, SEG_SS, stack_offset(p), rip);
	case BRANCH_JUMP_INDIRECT:
	case BRANCH_CALL_INDIRECT:
		if (first && insn->has_memory)
			return peek(p, insn->segment,
				    x86_operand_offset(insn, p->vcpu->gprs, behind(p)), rip);
		*rip = p->vcpu->gprs[insn->rm] & size_mask(branch_size(p));
		return first;
	default:
		return false;
	}
}

/*
 * Executing a conditional branch here lets a loop's next breakpoint be the same branch. It needs
 * a branch that would neither fault, trap, set an accessed bit nor let an interrupt in first.
 */
static bool take_branch(struct planner *p)
{
	struct vcpu *vcpu = p->vcpu;
	u64 target;

	if (p->flow.kind != BRANCH_COND || p->insn.lock || (vcpu->controls.primary & WINDOWS) ||
	    (vcpu->debug.dr7 & DR7_ANY_ENABLED) || !p->reader->where.marked)
		return false;
	successor(p, true, &target);
	if (p->mode == MODE_64 ? !is_canonical(target) :
				 max(target, behind(p)) > vmread(GUEST_CS_LIMIT))
		return false;

	if (p->insn.opcode >= OP_LOOPNE && p->insn.opcode <= OP_LOOP)
		gpr_store(&vcpu->gprs[RCX], p->insn.address_size, vcpu->gprs[RCX] - 1);
	vcpu->rip = target;
	vcpu->rflags &= ~X86_EFLAGS_RF;
	vcpu->blocking &= ~SHADOWS;
	p->plan->emulated = true;
	p->plan->branch = p->flow;
	return true;
}

static bool planned(const struct plan *plan, u64 ip)
{
	for (unsigned int i = 0; i < plan->count; i++)
		if (plan->insns[i].ip == ip)
			return true;
	return false;
}

/* A plan keeps to one page, which is all that has to be compared afterwards. */
static bool fetch_more(struct planner *p, u64 rip)
{
	struct plan *plan = p->plan;
	u64 ip = linear(p, rip);

	if (plan->count == PLAN_MAX_INSNS ||
	    (plan->count > 1 && ((ip ^ plan->insns[1].ip) & PAGE_MASK)) || !fetch(p, rip) ||
	    offset_in_page(ip) + p->insn.length > PAGE_SIZE)
		return false;
	plan->home = p->reader->copy;
	plan->home_address = p->reader->where.address;
	return !plan->home->rewrites_itself && !may_patch(p);
}

/* Starts with the first instruction in hand. Leaves the plan empty if there can be no breakpoint. */
static void plan_run(struct planner *p)
{
	struct plan *plan = p->plan;
	bool patches = may_patch(p), branched = false;
	u64 shadows = 0; /* bit n: instruction n loads SS */
	u64 rip;

	while (successor(p, !plan->count, &rip)) {
		shadows |= (u64)loads_ss(&p->insn) << plan->count;
		branched |= p->flow.kind != BRANCH_NONE;
		plan->insns[plan->count++] = p->flow;
		plan->end = linear(p, rip);

		if (branched && planned(plan, plan->end)) {
			plan->end = plan->insns[--plan->count].ip;
			break;
		}
		if (patches || ends_plan(&p->insn) || !fetch_more(p, rip))
			break;
	}
	while (plan->count && (shadows & BIT_ULL(plan->count - 1)))
		plan->end = plan->insns[--plan->count].ip;
}

static unsigned int free_slot(const struct debug_regs *debug)
{
	unsigned int slot = 0;

	while (slot < NO_SLOT && (debug->dr7 & DR7_ENABLE_BITS(slot)))
		slot++;
	return slot;
}

/* A breakpoint of the guest's that neither the instruction in hand nor its push can hit. */
static unsigned int idle_slot(const struct planner *p)
{
	const u64 reach = 16;
	u64 stack = linear_address(SEG_SS, stack_offset(p), p->mode);

	for (unsigned int slot = 1; slot < BREAKPOINTS; slot++) {
		u64 address = p->vcpu->debug.address[slot];

		if (address != p->flow.ip && stack - address > reach)
			return slot;
	}
	return 0;
}

/* TF would show in what these save, or be gone before it traps. */
static bool needs_breakpoint(struct planner *p, u64 *end)
{
	switch (p->insn.opcode) {
	case OP_PUSHF:
		*end = linear(p, behind(p));
		return true;
	case OP_SYSCALL:
		*end = p->vcpu->msrs.swapped[SWAP_LSTAR];
		return true;
	case OP_SYSRET:
		*end = p->vcpu->gprs[RCX] & size_mask(p->insn.operand_size == 8 ? 8 : 4);
		return true;
	default:
		return false;
	}
}

static void plan_step(struct planner *p)
{
	struct plan *plan = p->plan;

	plan->stop = STOP_TRAP;
	plan->home = NULL;
	plan->blind = !fetch(p, p->vcpu->rip);
	if (!plan->blind && loads_ss(&p->insn)) {
		plan->insns[plan->count++] = p->flow;
		plan->blind = !fetch(p, behind(p));
	}
	plan->end = p->flow.ip;
	if (plan->blind)
		return;
	plan->insns[plan->count++] = p->flow;
	plan->returns = p->insn.opcode == OP_IRET;
	plan->loads_flags = plan->returns || p->insn.opcode == OP_POPF;

	if (p->insn.opcode == OP_INT) {
		plan->stop = STOP_INT;
	} else if (needs_breakpoint(p, &plan->end) && !planned(plan, plan->end)) {
		plan->stop = STOP_BREAKPOINT;
		plan->borrowed = plan->slot == NO_SLOT;
		if (plan->borrowed)
			plan->slot = idle_slot(p);
	}
}

void plan_make(struct plan *plan, struct vcpu *vcpu, struct code_reader *reader,
	       const struct step_orders *orders)
{
	struct planner p = {
		.plan = plan,
		.vcpu = vcpu,
		.reader = reader,
		.mode = reader->mode,
		.cs_base = segment_base(SEG_CS, reader->mode),
	};

	plan->stop = STOP_BREAKPOINT;
	plan->count = 0;
	plan->slot = free_slot(&vcpu->debug);
	plan->home = NULL;
	plan->emulated = plan->returns = plan->borrowed = plan->blind = plan->loads_flags = false;

	if (!orders->one_insn && plan->slot != NO_SLOT && !(vcpu->rflags & X86_EFLAGS_TF) &&
	    fetch(&p, vcpu->rip) &&
	    (!orders->may_emulate || !take_branch(&p) || fetch(&p, vcpu->rip)))
		plan_run(&p);
	if (!plan->count)
		plan_step(&p);
}

bool plan_intact(const struct plan *plan, unsigned int count, struct phys_memory *memory)
{
	const u8 *live;

	if (count < 2 || !plan->home)
		return true;
	live = memory->map(memory, plan->home_address, false);

	for (unsigned int i = 1; live && i < count; i++) {
		unsigned int offset = offset_in_page(plan->insns[i].ip);

		if (!code_matches(plan->home, live, offset, plan->insns[i].length))
			return false;
	}
	return live;
}
