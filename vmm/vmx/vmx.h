/* SPDX-License-Identifier: GPL-2.0-only */
/* VMX operation on the host's CPUs, and the VMX instructions. */
#ifndef VMM_VMX_VMX_H
#define VMM_VMX_VMX_H

#include <linux/list.h>
#include <linux/types.h>
#include <asm/asm.h>
#include <asm/vmx.h>

/* What this machine's CPUs need in each control field, with what ptvisor always asks for. */
struct vmx_config {
	u32 revision;
	u32 pin, primary, secondary, exit, entry;
	u64 cr0_fixed; /* must be set, even in an unrestricted guest */
	u64 cr4_possible;
	u32 run_limit; /* for the preemption timer */
	bool vpid;
	bool switches_rtit; /* entries can load IA32_RTIT_CTL, and exits clear it */
};

extern struct vmx_config vmx_config;

struct vmcs {
	u32 *region;
	int cpu; /* where it is active, or -1 */
	bool launched;
	struct list_head active;
};

/* Enters VMX operation on every CPU, or logs why not. */
int vmx_init(void);
void vmx_exit(void);

int vmcs_alloc(struct vmcs *vmcs);
void vmcs_free(struct vmcs *vmcs);

/* With preemption off and interrupts on. Returns whether it was not active on this CPU. */
bool vmcs_make_current(struct vmcs *vmcs);

/*
 * A shutdown ends VMX operation under running vCPUs, so every instruction here survives a fault.
 * At any other time a failure is a bug, which vmx_failed() reports.
 */
void vmx_failed(const char *instruction, unsigned long operand);

/* clang-format off */
#define VMX_TRY(instruction, failed, inputs...)                                            \
	asm goto("1: " instruction "; jbe %l[" #failed "]\n" _ASM_EXTABLE(1b, %l[failed]) \
		 : : inputs : "cc", "memory" : failed)
/* clang-format on */

#define VMX_INSTRUCTION(name, operands, shown, inputs...)   \
	do {                                                \
		__label__ failed;                           \
		VMX_TRY(name " " operands, failed, inputs); \
		break;                                      \
failed:                                                     \
		vmx_failed(name, shown);                    \
	} while (0)

/* 0 after a fault. The field must exist, and a VMCS must be current. */
static __always_inline u64 vmread(unsigned long field)
{
	u64 value;

	/* clang-format off */
	asm volatile("1: vmread %1, %0\n2:\n" _ASM_EXTABLE_TYPE_REG(1b, 2b, EX_TYPE_ZERO_REG, %0)
		     : "=r"(value) : "r"(field) : "cc");
	/* clang-format on */
	return value;
}

static __always_inline void vmwrite(unsigned long field, u64 value)
{
	VMX_INSTRUCTION("vmwrite", "%1, %0", field, "r"(field), "rm"(value));
}

/* These flush this CPU's translations. */
void vmx_flush_ept(u64 pointer);
void vmx_flush_vpid(u16 vpid);

/* entry.S. Returns false if the instruction failed, and true after an exit. */
bool vmx_enter(u64 *gprs, bool launched, u64 host_spec_ctrl);
void vmx_exit_point(void);
void vmx_call_host_nmi(void);

#endif
