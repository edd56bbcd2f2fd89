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
enum __attribute__((packed)) branch_kind {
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

/* Where a guest is, and all that the filters look at. */
struct guest_place {
	u64 ip, cr3;
	enum code_mode mode;
	bool user;
	bool pae; /* PAE paging, which excludes IA-32e mode */
};

/* For the host's traces. It has no clock for MTC and CYC packets. */
extern const struct rtit_caps soft_caps;

#define SOFT_RETURN_DEPTH 64 /* the CPU's, which decoders rely on */
#define SOFT_RUNS 8

struct soft_unit {
	struct pt_unit unit;
	struct rtit_regs regs;
	struct packet_writer packets;
	u64 tsc; /* the time, which the caller keeps current while TSCEn is set */
	u64 gaps;
	bool hit_stop_range; /* since the stage was last output */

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

void soft_init(struct soft_unit *soft, const struct rtit_caps *caps, struct phys_memory *memory);

/* Outputs the packets of the stage. */
void soft_flush_stage(struct soft_unit *soft);

/* The guest is about to run there. This comes first, each time that it starts to run. */
void soft_seek(struct soft_unit *soft, const struct guest_place *place);

/* The instruction at the guest's place completed. */
void soft_retire(struct soft_unit *soft, const struct flow_insn *insn,
		 const struct guest_place *next);

/*
 * The same for count instructions in a row, of which none changes more than the address. Bit n of
 * turns is clear if instruction n is no branch, and the next one is right behind it.
 */
void soft_retire_run(struct soft_unit *soft, const struct flow_insn *insns, unsigned int count,
		     u32 turns, const struct guest_place *next);

/* An interrupt or exception was delivered. */
void soft_event(struct soft_unit *soft, const struct guest_place *handler);

/* The guest stops running: FUP and TIP.PGD. Returns whether it was being traced. */
bool soft_leave(struct soft_unit *soft);

/* Nobody knows what the guest did after the unit's position. */
void soft_lose(struct soft_unit *soft);

#endif
