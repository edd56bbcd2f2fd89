/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Executes the guest's instructions that touch a device. One that needs a value from user space
 * stops before it has changed anything, and runs again from its start with the answers so far.
 * Its writes go out after it has completed.
 */
#ifndef VMM_CPU_EMULATE_H
#define VMM_CPU_EMULATE_H

#include "vmm/x86/decode.h"
#include "vmm/cpu/io.h"

/* An instruction has one source and one destination, and each may cross a page boundary. */
#define OPERAND_PIECES 2

struct emulation {
	struct x86_insn insn;
	enum code_mode mode;
	u8 bytes[INSN_MAX_BYTES];
	u8 fetched;

	struct device_access reads[OPERAND_PIECES], writes[OPERAND_PIECES];
	u8 answered, replayed, write_count, written;

	int outcome; /* why it stopped: an exit_action or a negative errno */
	bool abandoned; /* user space moved RIP instead of waiting for it */
};

/* The instruction at RIP. Returns as an exit handler does. */
int emulate_instruction(struct vcpu *vcpu);

/* For operand.c: goes on once user space has answered, or ends with KVM_EXIT_INTERNAL_ERROR. */
int emulate_resume(struct vcpu *vcpu);
int emulate_give_up(struct vcpu *vcpu);

#endif
