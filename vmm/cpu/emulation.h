/* SPDX-License-Identifier: GPL-2.0-only */
/* An instruction that the module executes for the guest, as far as it has come. */
#ifndef VMM_CPU_EMULATION_H
#define VMM_CPU_EMULATION_H

#include "vmm/cpu/device_access.h"
#include "vmm/x86/decode.h"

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
	bool awaits_answer; /* to the read that it has asked user space for */
	bool abandoned; /* user space moved RIP instead of waiting for it */
};

#endif
