// SPDX-License-Identifier: GPL-2.0-only
/*
 * The unit keeps track of where a decoder would be. Wherever that is not where the guest is, or
 * would be ambiguous, it writes a seam: FUP and TIP.PGD at the decoder's address, then TIP.PGE at
 * the guest's. So a decoder that knows nothing of segments or of us gets the exact path.
 */
#include "pt/soft.h"

#define PSB_MIN_BYTES 2048ULL /* the distance for a PSBFreq of 0 */

static const struct rtit_caps soft_caps = {
	.present = true,
	.phys_bits = 52,
	.features = PT_HAS_PSB_CYC | PT_HAS_TOPA | PT_HAS_TOPA_MULTI | PT_HAS_LIP,
	.psb_freqs = 0x3f,
};

static void forget_runs(struct soft_unit *soft)
{
	soft->run_count = 0;
	soft->run_start = soft->ip;
}

static void disable(struct soft_unit *soft)
{
	if (!soft->enabled)
		return;
	packet_ip(&soft->packets, PACKET_FUP, soft->ip);
	packet_disable(&soft->packets);
	soft->enabled = false;
	soft->return_count = 0;
}

static void sync_if_due(struct soft_unit *soft)
{
	u64 count = (soft->regs.status & PT_STATUS_BYTE_COUNT) >> PT_STATUS_BYTE_COUNT_SHIFT;

	if (count && count < PSB_MIN_BYTES << PT_CTL_FIELD(soft->regs.ctl, PT_CTL_PSB_FREQ_SHIFT))
		return;
	packet_psb(&soft->packets);
	if (soft->enabled) {
		packet_mode(&soft->packets, soft->mode);
		packet_ip(&soft->packets, PACKET_FUP, soft->ip);
	}
	packet_psb_end(&soft->packets);
	soft->return_count = 0;
}

static void seam(struct soft_unit *soft, u64 ip, enum code_mode mode)
{
	disable(soft);
	sync_if_due(soft);
	packet_mode(&soft->packets, mode);
	packet_ip(&soft->packets, PACKET_TIP_PGE, ip);
	soft->enabled = true;
	soft->ip = ip;
	soft->mode = mode;
	forget_runs(soft);
}

void soft_seek(struct soft_unit *soft, u64 ip, enum code_mode mode)
{
	if ((!soft->enabled || soft->ip != ip || soft->mode != mode) && rtit_triggered(&soft->regs))
		seam(soft, ip, mode);
}

/* A packet has just told the decoder to go to ip. */
static void arrive(struct soft_unit *soft, u64 ip)
{
	soft->ip = ip;
	forget_runs(soft);
	sync_if_due(soft);
}

static void tip(struct soft_unit *soft, u64 target, enum code_mode mode)
{
	if (mode != soft->mode)
		packet_mode(&soft->packets, mode);
	soft->mode = mode;
	packet_ip(&soft->packets, PACKET_TIP, target);
	arrive(soft, target);
}

static void push_return(struct soft_unit *soft, u64 ip)
{
	soft->return_top = (soft->return_top + 1) % SOFT_RETURN_DEPTH;
	soft->returns[soft->return_top] = ip;
	if (soft->return_count < SOFT_RETURN_DEPTH)
		soft->return_count++;
}

static void near_return(struct soft_unit *soft, u64 target)
{
	if (!soft->return_count || soft->returns[soft->return_top] != target ||
	    (soft->regs.ctl & PT_CTL_DIS_RETC)) {
		/* Decoders differ on whether this return pops, so rely on no earlier call. */
		soft->return_count = 0;
		tip(soft, target, soft->mode);
		return;
	}
	soft->return_top = (soft->return_top + SOFT_RETURN_DEPTH - 1) % SOFT_RETURN_DEPTH;
	soft->return_count--;
	packet_tnt(&soft->packets, true);
	arrive(soft, target);
}

static bool in_this_run(const struct soft_unit *soft, u64 ip)
{
	return ip >= soft->run_start && ip < soft->ip;
}

static bool in_finished_run(const struct soft_unit *soft, u64 ip)
{
	for (unsigned int i = 0; i < soft->run_count; i++)
		if (ip >= soft->runs[i].first && ip <= soft->runs[i].last)
			return true;
	return false;
}

/*
 * An instruction that needs no packet. A FUP names the first visit of its address, so a loop
 * without any packet gets a seam in each round. Only a branch to itself cannot be counted.
 */
static void follow(struct soft_unit *soft, const struct flow_insn *insn, u64 next)
{
	bool branch = insn->kind != BRANCH_NONE;

	if (next == insn->ip) {
		soft->return_count = 0;
		return;
	}
	if (in_finished_run(soft, next) ||
	    (branch && (soft->run_count == SOFT_RUNS || in_this_run(soft, next))))
		seam(soft, insn->ip, soft->mode);

	if (branch) {
		soft->runs[soft->run_count].first = soft->run_start;
		soft->runs[soft->run_count++].last = insn->ip;
		soft->run_start = next;
	}
	/* A call to the next instruction only fetches the IP, and is not a call to decoders. */
	if (insn->kind == BRANCH_CALL && insn->displacement)
		push_return(soft, insn->ip + insn->length);
	soft->ip = next;
}

void soft_retire(struct soft_unit *soft, const struct flow_insn *insn, u64 next,
		 enum code_mode mode)
{
	u64 behind = insn->ip + insn->length;

	if (!soft->enabled)
		return;

	switch (insn->kind) {
	case BRANCH_NONE:
		follow(soft, insn, behind);
		break;
	case BRANCH_JUMP:
	case BRANCH_CALL:
		follow(soft, insn, behind + insn->displacement);
		break;
	case BRANCH_COND:
		packet_tnt(&soft->packets, next != behind);
		arrive(soft, next != behind ? behind + insn->displacement : behind);
		break;
	case BRANCH_RETURN:
		near_return(soft, next);
		break;
	case BRANCH_CALL_INDIRECT:
		push_return(soft, behind);
		fallthrough;
	case BRANCH_JUMP_INDIRECT:
		tip(soft, next, mode);
		break;
	case BRANCH_FAR:
		/* libipt changes its mode on first reaching the target, even before the branch. */
		if (mode != soft->mode && (in_finished_run(soft, next) || in_this_run(soft, next)))
			seam(soft, soft->ip, soft->mode);
		tip(soft, next, mode);
		break;
	}
	soft_seek(soft, next, mode);
}

void soft_event(struct soft_unit *soft, u64 handler, enum code_mode mode)
{
	if (!soft->enabled)
		return;
	packet_ip(&soft->packets, PACKET_FUP, soft->ip);
	tip(soft, handler, mode);
}

void soft_lose(struct soft_unit *soft)
{
	if (!soft->enabled)
		return;
	disable(soft);
	packet_overflow(&soft->packets);
	soft->regs.status &= ~PT_STATUS_BYTE_COUNT;
}

static struct soft_unit *to_soft(struct pt_unit *unit)
{
	return container_of(unit, struct soft_unit, unit);
}

static u64 soft_read(struct pt_unit *unit, enum pt_msr msr)
{
	u64 value = 0;

	rtit_read(&to_soft(unit)->regs, &soft_caps, msr, &value);
	return value;
}

static bool soft_write(struct pt_unit *unit, enum pt_msr msr, u64 value)
{
	struct soft_unit *soft = to_soft(unit);

	if (!rtit_write(&soft->regs, &soft_caps, msr, value))
		return false;
	if (!(soft->regs.ctl & PT_CTL_TRACE_EN)) {
		disable(soft);
		topa_reload(&soft->packets.out);
	}
	return true;
}

static bool soft_take_pmi(struct pt_unit *unit)
{
	struct topa_output *out = &to_soft(unit)->packets.out;
	bool raised = out->pmi;

	out->pmi = false;
	return raised;
}

void soft_init(struct soft_unit *soft, struct phys_memory *memory, u8 phys_bits)
{
	*soft = (struct soft_unit){
		.unit = { .read = soft_read, .write = soft_write, .take_pmi = soft_take_pmi },
		.packets.out = { .regs = &soft->regs, .memory = memory, .phys_bits = phys_bits },
	};
}
