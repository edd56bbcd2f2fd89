/* SPDX-License-Identifier: GPL-2.0-only */
/* The VMX instructions. They need VMX operation, which lasts only while interrupts are off. */
#ifndef VMM_VMX_INSTRUCTIONS_H
#define VMM_VMX_INSTRUCTIONS_H

#include <linux/types.h>
#include <asm/asm.h>
#include <asm/vmx.h>

/* A failure is a bug. It is reported, and the host goes on. */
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

static __always_inline void vmptrld(const u64 *address)
{
	VMX_INSTRUCTION("vmptrld", "%0", *address, "m"(*address));
}

static __always_inline void vmclear(const u64 *address)
{
	VMX_INSTRUCTION("vmclear", "%0", *address, "m"(*address));
}

/* These flush this CPU's translations. */
static inline void invept(u64 pointer)
{
	const u64 operand[2] = { pointer };

	VMX_INSTRUCTION("invept", "%0, %1", pointer, "m"(operand),
			"r"((u64)VMX_EPT_EXTENT_CONTEXT));
}

static inline void invvpid(u16 vpid)
{
	const u64 operand[2] = { vpid };

	VMX_INSTRUCTION("invvpid", "%0, %1", vpid, "m"(operand),
			"r"((u64)VMX_VPID_EXTENT_SINGLE_CONTEXT));
}

#endif
