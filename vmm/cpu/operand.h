/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The memory and port accesses of an emulated instruction. All need the memory's lock held for
 * reading. False means that the instruction stops here, with the reason in emulation.outcome.
 */
#ifndef VMM_CPU_OPERAND_H
#define VMM_CPU_OPERAND_H

#include "vmm/cpu/vcpu.h"

struct operand {
	unsigned int count;
	struct {
		u8 *ram; /* NULL for a device */
		struct device_access access;
	} pieces[OPERAND_PIECES];
};

/* Stops with KVM_EXIT_INTERNAL_ERROR, for an instruction that ptvisor cannot execute. */
bool operand_give_up(struct vcpu *vcpu);

/* Fetches and decodes the instruction at RIP. */
bool operand_fetch(struct vcpu *vcpu);

/* Makes all the checks that can fault, so that no access is made for an instruction that does. */
bool operand_locate(struct vcpu *vcpu, struct operand *operand, enum segment_id segment, u64 offset,
		    unsigned int size, bool write);
void operand_at_port(struct operand *operand, u16 port, unsigned int size);

bool operand_load(struct vcpu *vcpu, const struct operand *operand, u64 *value);
void operand_store(struct vcpu *vcpu, const struct operand *operand, u64 value);

/*
 * Reads up to *count elements from a port to a located operand at ES:offset and onwards, as far as
 * its page and its segment reach, and leaves their number in *count.
 */
bool operand_input(struct vcpu *vcpu, struct operand *port, const struct operand *to, u64 offset,
		   u64 *count);

#endif
