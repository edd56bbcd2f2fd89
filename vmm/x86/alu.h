/* SPDX-License-Identifier: GPL-2.0-only */
/* Arithmetic and conditions, for the instructions that the module executes for a guest. */
#ifndef VMM_X86_ALU_H
#define VMM_X86_ALU_H

#include "portable.h"

/* In the order of the opcodes. */
enum alu_op {
	ALU_ADD,
	ALU_OR,
	ALU_ADC,
	ALU_SBB,
	ALU_AND,
	ALU_SUB,
	ALU_XOR,
	ALU_CMP
};

/* Returns left op right in size bytes, and updates the arithmetic flags. */
u64 alu_compute(enum alu_op op, unsigned int size, u64 left, u64 right, u64 *rflags);

/* condition is the low nibble of a Jcc opcode. */
bool alu_condition(unsigned int condition, u64 rflags);

#endif
