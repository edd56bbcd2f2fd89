/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest's debug registers. */
#ifndef VMM_VMX_DEBUG_REGS_H
#define VMM_VMX_DEBUG_REGS_H

#include <linux/kvm.h>

#define BREAKPOINTS 4
#define DR7_ENABLE_BITS(slot) (3UL << 2 * (slot))
#define DR7_ANY_ENABLED 0xffUL

struct vcpu;

struct debug_regs {
	/* What the CPU has while the guest runs. */
	u64 address[BREAKPOINTS];
	u64 dr6, dr7;

	/* While the breakpoints are lent to a debugger, the guest's own are only stored. */
	bool lent;
	u64 own_address[BREAKPOINTS], own_dr7;

	bool direct; /* until debug_leave() the guest uses the real registers, without exits */
};

void debug_reset(struct vcpu *vcpu);

/* Gives the breakpoints to a debugger, or back to the guest for NULL. */
void debug_lend(struct vcpu *vcpu, const struct kvm_guest_debug_arch *debugger);

/* DR0-3, DR6 or DR7, as the guest sees it. */
u64 debug_read(const struct debug_regs *debug, unsigned int number);

/* Sets DR0-3, DR6 or DR7 as MOV does. False for #GP. */
bool debug_write(struct vcpu *vcpu, unsigned int number, u64 value);

/* Raises #DB with these bits of DR6, or stops for the debugger. Returns RESUME_GUEST. */
int debug_raise(struct vcpu *vcpu, u64 conditions);

int debug_exit(struct vcpu *vcpu);

/* With interrupts off. */
void debug_enter(struct vcpu *vcpu);
void debug_leave(struct vcpu *vcpu);

#endif
