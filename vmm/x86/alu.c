// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/x86/alu.h"

#include <asm/processor-flags.h>

#define ARITHMETIC_FLAGS                                                                 \
	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | X86_EFLAGS_SF | \
	 X86_EFLAGS_OF)

static bool even_parity(u8 byte)
{
	byte ^= byte >> 4;
	byte ^= byte >> 2;
	return !((byte ^ byte >> 1) & 1);
}

u64 alu_compute(enum alu_op op, unsigned int size, u64 left, u64 right, u64 *rflags)
{
	u64 carry_in = (op == ALU_ADC || op == ALU_SBB) && (*rflags & X86_EFLAGS_CF);
	u64 sign = BIT_ULL(8 * size - 1);
	u64 carries = 0; /* bit n: a carry or borrow out of bit n */
	u64 result;

	switch (op) {
	case ALU_ADD:
	case ALU_ADC:
		result = left + right + carry_in;
		carries = (left & right) | ((left | right) & ~result);
		break;
	case ALU_OR:
		result = left | right;
		break;
	case ALU_AND:
		result = left & right;
		break;
	case ALU_XOR:
		result = left ^ right;
		break;
	default:
		result = left - right - carry_in;
		carries = (~left & right) | ((~left | right) & result);
	}
	result &= size_mask(size);

	*rflags &= ~ARITHMETIC_FLAGS;
	*rflags |= (carries & sign ? X86_EFLAGS_CF : 0) | (carries & 8 ? X86_EFLAGS_AF : 0) |
		   ((carries ^ carries << 1) & sign ? X86_EFLAGS_OF : 0) |
		   (result & sign ? X86_EFLAGS_SF : 0) | (result ? 0 : X86_EFLAGS_ZF) |
		   (even_parity(result) ? X86_EFLAGS_PF : 0);
	return result;
}

bool alu_condition(unsigned int condition, u64 rflags)
{
	static const u16 any_of[8] = {
		X86_EFLAGS_OF,
		X86_EFLAGS_CF,
		X86_EFLAGS_ZF,
		X86_EFLAGS_CF | X86_EFLAGS_ZF,
		X86_EFLAGS_SF,
		X86_EFLAGS_PF,
		0,
		X86_EFLAGS_ZF,
	};
	bool less = !(rflags & X86_EFLAGS_SF) != !(rflags & X86_EFLAGS_OF);
	bool holds = (rflags & any_of[condition >> 1 & 7]) || (condition >= 0xc && less);

	return holds != (condition & 1);
}
