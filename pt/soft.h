/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The software unit: a PT unit that is told what the guest executes. Addresses are linear. Unless
 * TriggerEn is set, it ignores what it is told.
 */
#ifndef PT_SOFT_H
#define PT_SOFT_H

#include "pt/packet.h"
#include "pt/unit.h"

/* The kinds of instruction that a PT decoder tells apart. */
enum branch_kind {
	BRANCH_NONE,
	BRANCH_JUMP,
	BRANCH_CALL,
	BRANCH_COND,
	BRANCH_JUMP_INDIRECT,
	BRANCH_CALL_INDIRECT,
	BRANCH_RETURN,
	BRANCH_FAR,
};

struct flow_insn {
	u64 ip;
	s32 displacement; /* of BRANCH_JUMP, BRANCH_CALL and BRANCH_COND */
	u8 length;
	enum branch_kind kind;
};

#define SOFT_RETURN_DEPTH 64 /* the CPU's, which decoders rely on */
#define SOFT_RUNS 8

struct soft_unit {
	struct pt_unit unit;
	struct rtit_regs regs;
	struct packet_writer packets;

	/* Where a decoder stands after the packets so far, if enabled (the manual's PacketEn). */
	bool enabled;
	u64 ip;
	enum code_mode mode;

	/* The calls that a compressed return can refer to; a ring. */
	u64 returns[SOFT_RETURN_DEPTH];
	u8 return_top, return_count;

	/* The straight runs of code since the last packet: the finished ones, and this one's start. */
	struct {
		u64 first, last;
	} runs[SOFT_RUNS];
	u8 run_count;
	u64 run_start;
};

void soft_init(struct soft_unit *soft, struct phys_memory *memory, u8 phys_bits);

/* The guest is about to run at ip. Must come first after TraceEn is set, and after soft_lose(). */
void soft_seek(struct soft_unit *soft, u64 ip, enum code_mode mode);

/* The instruction at the unit's position completed, and left the guest at next in this mode. */
void soft_retire(struct soft_unit *soft, const struct flow_insn *insn, u64 next,
		 enum code_mode mode);

/* An interrupt or exception took the guest from the unit's position to handler. */
void soft_event(struct soft_unit *soft, u64 handler, enum code_mode mode);

/* Nobody knows what the guest did after the unit's position. */
void soft_lose(struct soft_unit *soft);

#endif
